package shop_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/examples/shop"
)

var cured = flag.Bool("cured", false, "test the cured shop")

// TestShop is the shop's own suite. It knows only the driver and MONGODB_URI.
func TestShop(t *testing.T) {
	client := connect(t, os.Getenv("MONGODB_URI"))
	for _, c := range suite {
		t.Run(c.name, func(t *testing.T) {
			db := newDatabase(client)
			assert.NoError(t, c.run(t.Context(), newService(db, *cured)))
			require.NoError(t, db.Drop(t.Context()))
		})
	}
}

func connect(t testing.TB, uri string) *mongo.Client {
	if uri == "" {
		t.Skip("there is no server to run on")
	}
	client, err := mongo.Connect(options.Client().ApplyURI(uri).SetAppName("shop"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Disconnect(context.Background())) })
	return client
}

func newDatabase(client *mongo.Client) *mongo.Database {
	return client.Database("shop_" + bson.NewObjectID().Hex())
}

type service interface {
	Register(ctx context.Context, customer, email string) error
	AddToCart(ctx context.Context, customer, session, item string) error
	Cart(ctx context.Context, customer, session string) ([]string, error)
	Redeem(ctx context.Context, customer, coupon string) error
	Place(ctx context.Context, order shop.Order) error
	Ship(ctx context.Context, shipment shop.Shipment) error
	History(ctx context.Context, customer string, page int64) ([]shop.Order, error)
	Order(ctx context.Context, customer string, number int) (shop.Order, error)
	Track(ctx context.Context, customer string, number int) ([]shop.Order, error)
}

func newService(db *mongo.Database, cured bool) service {
	if cured {
		return shop.Cured{Shop: shop.Shop{DB: db}}
	}
	return shop.Shop{DB: db}
}

// Each case returns its failure, so that audit_test.go can compare them between clusters.
var suite = []struct {
	name string
	run  func(context.Context, service) error
}{
	{"an address registers once", func(ctx context.Context, s service) error {
		if err := s.Register(ctx, "ada", "ada@example.com"); err != nil {
			return err
		}
		return expect(shop.ErrTaken, s.Register(ctx, "bo", "ada@example.com"), nil)
	}},
	{"a cart keeps its items", func(ctx context.Context, s service) error {
		if err := errors.Join(s.AddToCart(ctx, "ada", "s1", "tea"), s.AddToCart(ctx, "ada", "s1", "jam")); err != nil {
			return err
		}
		items, err := s.Cart(ctx, "ada", "s1")
		return expect([]string{"tea", "jam"}, items, err)
	}},
	{"a coupon is good once", func(ctx context.Context, s service) error {
		if err := s.Redeem(ctx, "bo", "WELCOME"); err != nil {
			return err
		}
		return expect(shop.ErrTaken, s.Redeem(ctx, "ada", "WELCOME"), nil)
	}},
	{"history comes in pages", func(ctx context.Context, s service) error {
		placed, err := placeOrders(ctx, s)
		first, firstErr := s.History(ctx, "ada", 0)
		second, secondErr := s.History(ctx, "ada", 1)
		return expect(placed, slices.Concat(first, second), errors.Join(err, firstErr, secondErr))
	}},
	{"an order is found", func(ctx context.Context, s service) error {
		placed, err := placeOrders(ctx, s)
		order, findErr := s.Order(ctx, "ada", 2)
		return expect(placed[2], order, errors.Join(err, findErr))
	}},
	{"an order is tracked", func(ctx context.Context, s service) error {
		placed, err := placeOrders(ctx, s)
		placed[2].Shipments = []shop.Shipment{{Customer: "ada", Order: 2, Carrier: "post"}}
		err = errors.Join(err, s.Ship(ctx, placed[2].Shipments[0]))
		orders, trackErr := s.Track(ctx, "ada", 2)
		return expect(placed[2:3], orders, errors.Join(err, trackErr))
	}},
}

func placeOrders(ctx context.Context, s service) (placed []shop.Order, err error) {
	for number := range 5 {
		placed = append(placed, shop.Order{Customer: "ada", Number: number})
		err = errors.Join(err, s.Place(ctx, placed[number]))
	}
	return placed, err
}

func expect(want, got any, err error) error {
	if err == nil && !reflect.DeepEqual(want, got) {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return err
}
