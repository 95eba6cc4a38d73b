package workload

import "time"

const day = 24 * time.Hour

// Orders is a shop with 50,000 customers, most of them in one country. Pages
// list a customer's orders.
//
//	insert hotspot   {createdAt: 1}
//	jumbo-prone      {country: 1}
//	scatters reads   {_id: "hashed"}
//	good             {customerId: 1, createdAt: 1}
func Orders() Workload {
	status := Weighted(Share{"placed", 70}, Share{"paid", 25}, Share{"cancelled", 5})
	return Workload{
		Namespace: "shop.orders",
		Fields: []NamedValue{
			Field("_id", ObjectID()),
			Field("orderNumber", Counter(100_001)),
			Field("customerId", Uniform(1, 50_000)),
			Field("country", Per("customerId", Hot("US", 0.6, Choice("BR", "CA", "DE", "FR", "GB", "IN", "JP", "MX")))),
			Field("createdAt", Time()),
			Field("status", status),
			Field("sku", Label("SKU-", Zipf(5000, 0.9))),
			Field("totalCents", Uniform(499, 25_000)),
		},
		Rate: 0.1,
		Mix: []Action{
			Inserts(40),
			Finds(30, Equal("customerId")),
			Finds(15, Equal("customerId"), During("createdAt", 30*day)),
			Finds(3, Equal("orderNumber")).Recent(5000),
			Finds(1, Equal("status"), During("createdAt", time.Hour)).Recent(5000),
			Updates(10, Field("status", "shipped"), Equal("customerId"), Equal("createdAt"), Equal("_id")).Recent(5000),
			Deletes(1, Equal("customerId"), Equal("createdAt"), Equal("_id")),
		},
	}
}

// Events is the activity log of a service with 200 tenants, the largest of
// which writes a sixth of it. Pages show what one of a tenant's users did.
//
//	insert hotspot   {at: 1}
//	jumbo-prone      {tenant: 1}
//	scatters reads   {_id: "hashed"}
//	good             {tenant: 1, userId: 1}
func Events() Workload {
	return Workload{
		Namespace: "saas.events",
		Fields: []NamedValue{
			Field("_id", ObjectID()),
			Field("tenant", Tenants(200)),
			Field("userId", Uniform(1, 5000)),
			Field("at", Time()),
			Field("type", Weighted(Share{"view", 70}, Share{"edit", 18}, Share{"login", 10}, Share{"export", 2})),
			Field("page", Label("/docs/", Zipf(2000, 0.8))),
			Field("durationMs", Uniform(5, 900)),
			Field("reviewed", false),
		},
		Rate: 1,
		Mix: []Action{
			Inserts(70),
			Finds(16, Equal("tenant"), Equal("userId"), During("at", 7*day)),
			Finds(8, Equal("tenant"), Equal("userId")),
			Finds(3, Equal("tenant"), Equal("type"), During("at", time.Hour)).Recent(10_000),
			Updates(2, Field("reviewed", true), Equal("tenant"), Equal("userId"), Equal("_id")),
			Deletes(1, Equal("tenant"), Equal("userId")).Many(),
		},
	}
}

// Sensors is the readings of 5,000 sensors at five sites. Charts show one
// sensor's last hours.
//
//	insert hotspot   {at: 1}
//	jumbo-prone      {site: 1}
//	scatters reads   {_id: "hashed"}
//	good             {sensorId: 1, at: 1}
func Sensors() Workload {
	return Workload{
		Namespace: "plant.readings",
		Fields: []NamedValue{
			Field("_id", ObjectID()),
			Field("sensorId", Label("sensor-", Uniform(1000, 5999))),
			Field("site", Per("sensorId", Hot("Rotterdam", 0.5, Choice("Busan", "Gdansk", "Houston", "Santos")))),
			Field("at", Time()),
			Field("celsius", Normal(21, 4)),
			Field("humidity", Uniform(20, 80)),
			Field("valid", true),
		},
		Rate: 10,
		Mix: []Action{
			Inserts(85),
			Finds(11, Equal("sensorId"), During("at", 6*time.Hour)).Recent(50_000),
			Finds(2, Equal("sensorId")),
			Finds(1, Equal("site"), During("at", time.Minute)).Recent(1000),
			Updates(1, Field("valid", false), Equal("sensorId"), During("at", time.Hour)).Many(),
		},
	}
}

// Users is the accounts of a service in four regions. Requests carry the region
// and the user's id.
//
//	insert hotspot   {signedUpAt: 1}
//	jumbo-prone      {region: 1}
//	scatters reads   {_id: "hashed"}
//	good             {region: 1, userId: 1}
func Users() Workload {
	plan := Weighted(Share{"free", 85}, Share{"pro", 13}, Share{"team", 2})
	return Workload{
		Namespace: "app.users",
		Fields: []NamedValue{
			Field("_id", ObjectID()),
			Field("region", Weighted(Share{"US", 45}, Share{"EU", 35}, Share{"APAC", 15}, Share{"LATAM", 5})),
			Field("userId", UUID()),
			Field("username", Label("user", Uniform(1e11, 1e12-1))),
			Field("age", Uniform(18, 80)),
			Field("plan", plan),
			Field("signedUpAt", Time()),
			Field("lastSeenAt", Time()),
		},
		Rate: 0.5,
		Mix: []Action{
			Inserts(20),
			Finds(55, Equal("region"), Equal("userId")),
			Finds(5, Equal("username")),
			Finds(1, Equal("region"), During("signedUpAt", day)),
			Updates(16, Field("lastSeenAt", Time()), Equal("region"), Equal("userId")),
			Updates(2, Field("plan", plan), Equal("region"), Equal("userId")),
			Deletes(1, Equal("region"), Equal("userId")),
		},
	}
}
