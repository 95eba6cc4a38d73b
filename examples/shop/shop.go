// Package shop is a small service that works on one server, and has six mistakes that show once it is sharded.
// [Cured] is the same service without them. From this folder:
//
//	shardarium audit --cluster sharding.yaml -- go test -run TestShop
//	shardarium audit --cluster sharding-cured.yaml --stir -- go test -run TestShop -cured
package shop

import (
	"context"
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// ErrTaken refuses an email address or a coupon that has been used.
var ErrTaken = errors.New("it is taken")

// PageSize is how many orders a page of a customer's history has.
const PageSize = 3

// An Order is numbered across all customers.
type Order struct {
	Customer  string
	Number    int
	Shipments []Shipment `bson:",omitempty"`
}

// A Shipment carries some of an order.
type Shipment struct {
	Customer string
	Order    int
	Carrier  string
}

// A Shop keeps its data in one database.
type Shop struct{ DB *mongo.Database }

// Register adds a customer, whose address must be new.
func (s Shop) Register(ctx context.Context, customer, email string) error {
	customers := s.DB.Collection("customers")
	// Mistake 1: a unique index that does not begin with the shard key.
	unique := mongo.IndexModel{Keys: bson.M{"email": 1}, Options: options.Index().SetUnique(true)}
	if _, err := customers.Indexes().CreateOne(ctx, unique); err != nil {
		return err
	}
	return insertOnce(ctx, customers, bson.M{"_id": customer, "email": email})
}

// AddToCart puts an item in the cart of a browser's session, and makes the cart if need be.
func (s Shop) AddToCart(ctx context.Context, customer, session, item string) error {
	// Mistake 2: an upsert whose filter lacks the shard key.
	_, err := s.DB.Collection("carts").UpdateMany(ctx, bson.M{"session": session},
		bson.M{"$push": bson.M{"items": item}, "$setOnInsert": bson.M{"customer": customer}},
		options.UpdateMany().SetUpsert(true))
	return err
}

// Cart lists the items in a session's cart.
func (s Shop) Cart(ctx context.Context, customer, session string) ([]string, error) {
	var cart struct{ Items []string }
	err := s.DB.Collection("carts").FindOne(ctx, bson.M{"customer": customer, "session": session}).Decode(&cart)
	return cart.Items, err
}

// Redeem uses up a coupon, which is good for one customer only.
func (s Shop) Redeem(ctx context.Context, customer, coupon string) error {
	// Mistake 3: only each shard keeps _id unique, and this collection is sharded by customer.
	return insertOnce(ctx, s.DB.Collection("redemptions"), bson.M{"_id": coupon, "customer": customer})
}

// Place stores an order.
func (s Shop) Place(ctx context.Context, order Order) error {
	return insertOnce(ctx, s.DB.Collection("orders"), order)
}

// Ship stores a shipment.
func (s Shop) Ship(ctx context.Context, shipment Shipment) error {
	return insertOnce(ctx, s.DB.Collection("shipments"), shipment)
}

// History returns a page of a customer's orders, oldest first. Pages count from 0.
func (s Shop) History(ctx context.Context, customer string, page int64) ([]Order, error) {
	// Mistake 4: pages with no sort.
	onePage := options.Find().SetSkip(page * PageSize).SetLimit(PageSize)
	cursor, err := s.DB.Collection("orders").Find(ctx, bson.M{"customer": customer}, onePage)
	return readOrders(ctx, cursor, err)
}

// Order returns one of a customer's orders.
func (s Shop) Order(ctx context.Context, _ string, number int) (order Order, err error) {
	// Mistake 5: a read that lacks the shard key, though the caller knows it.
	err = s.DB.Collection("orders").FindOne(ctx, bson.M{"number": number}).Decode(&order)
	return order, err
}

// Track returns an order, if there is one, with its shipments.
func (s Shop) Track(ctx context.Context, customer string, number int) ([]Order, error) {
	// Mistake 6: a join that lacks the other collection's shard key.
	return s.joinShipments(ctx, customer, number, bson.A{})
}

func (s Shop) joinShipments(ctx context.Context, customer string, number int, narrowedBy bson.A) ([]Order, error) {
	cursor, err := s.DB.Collection("orders").Aggregate(ctx, bson.A{
		bson.M{"$match": bson.M{"customer": customer, "number": number}},
		bson.M{"$lookup": bson.M{
			"from": "shipments", "localField": "number", "foreignField": "order", "pipeline": narrowedBy, "as": "shipments",
		}},
	})
	return readOrders(ctx, cursor, err)
}

func readOrders(ctx context.Context, cursor *mongo.Cursor, err error) (orders []Order, _ error) {
	if err == nil {
		err = cursor.All(ctx, &orders)
	}
	return orders, err
}

func insertOnce(ctx context.Context, collection *mongo.Collection, doc any) error {
	_, err := collection.InsertOne(ctx, doc)
	if mongo.IsDuplicateKeyError(err) {
		return ErrTaken
	}
	return err
}
