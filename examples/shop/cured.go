package shop

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Cured is the shop with the cures that the audit names. That of mistake 3 is in sharding-cured.yaml.
type Cured struct{ Shop }

// Register claims the address first, as the _id of a collection of its own.
func (s Cured) Register(ctx context.Context, customer, email string) error {
	if err := insertOnce(ctx, s.DB.Collection("emails"), bson.M{"_id": email}); err != nil {
		return err
	}
	return insertOnce(ctx, s.DB.Collection("customers"), bson.M{"_id": customer, "email": email})
}

// AddToCart has the shard key in its filter.
func (s Cured) AddToCart(ctx context.Context, customer, session, item string) error {
	_, err := s.DB.Collection("carts").UpdateOne(ctx, bson.M{"customer": customer, "session": session},
		bson.M{"$push": bson.M{"items": item}}, options.UpdateOne().SetUpsert(true))
	return err
}

// History sorts.
func (s Cured) History(ctx context.Context, customer string, page int64) ([]Order, error) {
	onePage := options.Find().SetSort(bson.M{"number": 1}).SetSkip(page * PageSize).SetLimit(PageSize)
	cursor, err := s.DB.Collection("orders").Find(ctx, bson.M{"customer": customer}, onePage)
	return readOrders(ctx, cursor, err)
}

// Order names the customer too.
func (s Cured) Order(ctx context.Context, customer string, number int) (order Order, err error) {
	err = s.DB.Collection("orders").FindOne(ctx, bson.M{"customer": customer, "number": number}).Decode(&order)
	return order, err
}

// Track looks for shipments only among the customer's.
func (s Cured) Track(ctx context.Context, customer string, number int) ([]Order, error) {
	return s.joinShipments(ctx, customer, number, bson.A{bson.M{"$match": bson.M{"customer": customer}}})
}
