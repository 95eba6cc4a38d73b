// Package accounts is a small application with a real mistake, and a property test that finds it.
// Copy accounts_test.go to test your own. To watch the test fail and shrink:
//
//	go test ./examples/property-test -run Mistake -v
package accounts

import (
	"context"
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// ErrTaken says that somebody else has the name.
var ErrTaken = errors.New("the name is taken")

// A Service keeps accounts in a collection that is sharded by region.
type Service struct{ DB *mongo.Database }

// SignUp makes the name the account's _id, and counts on a duplicate key error if it is taken.
// That is the mistake: each shard checks only its own _ids.
func (s Service) SignUp(ctx context.Context, name, region string) error {
	return s.insert(ctx, "accounts", bson.M{"_id": name, "region": region})
}

// SignUpMended first claims the name in a collection that is sharded by _id,
// where two claims to one name meet on one shard.
func (s Service) SignUpMended(ctx context.Context, name, region string) error {
	if err := s.insert(ctx, "names", bson.M{"_id": name}); err != nil {
		return err
	}
	return s.SignUp(ctx, name, region)
}

func (s Service) insert(ctx context.Context, collection string, doc bson.M) error {
	_, err := s.DB.Collection(collection).InsertOne(ctx, doc)
	if mongo.IsDuplicateKeyError(err) {
		return ErrTaken
	}
	return err
}
