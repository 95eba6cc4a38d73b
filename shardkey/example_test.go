package shardkey_test

import (
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/shardkey"
)

func Example() {
	pattern := shardkey.MustParse(`{region: 1, user: "hashed"}`)
	for _, doc := range []bson.M{{"region": "EU", "user": 1, "name": "Ada"}, {"user": 2}} {
		key, _ := pattern.KeyOf(doc)
		fmt.Println(key)
	}
	// Output:
	// {region: "EU", user: 5902408780260971510}
	// {region: null, user: 848411777775835583}
}

// A filter narrows the keys only if it constrains the key's first field.
func ExamplePattern_Ranges() {
	pattern := shardkey.MustParse(`{city: 1, age: 1}`)
	for _, filter := range []bson.M{
		{"city": "Oslo", "age": 30},
		{"city": "Oslo", "age": bson.M{"$gte": 25, "$lte": 35}},
		{"city": "Oslo"},
		{"age": 30},
	} {
		spans, _ := pattern.Ranges(filter)
		fmt.Println(spans[0])
	}
	// Output:
	// {city: "Oslo", age: 30}
	// [{city: "Oslo", age: 25}, {city: "Oslo", age: 35}]
	// [{city: "Oslo", age: MinKey}, {city: "Oslo", age: MaxKey}]
	// [{city: MinKey, age: MinKey}, {city: MaxKey, age: MaxKey}]
}
