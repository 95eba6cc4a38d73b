package query

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/update"
	"github.com/shardarium/shardarium/internal/query/value"
)

func TestWithIDFirst(t *testing.T) {
	newID := func() bson.RawValue { return value.Int32(7) }
	for doc, want := range map[string]string{
		`{_id: 1, a: 2}`:         `{_id:1,a:2}`,
		`{a: 2, _id: 1, b: 3}`:   `{_id:1,a:2,b:3}`,
		`{a: 2}`:                 `{_id:7,a:2}`,
		`{}`:                     `{_id:7}`,
		`{_id: 1, _id: 2}`:       "error 2",
		`{a: 2, _id: 1, _id: 1}`: "error 2",
	} {
		stored, err := update.WithIDFirst(parse(t, doc), newID)
		assert.Equal(t, want, outcome([]bson.RawValue{value.Document(stored)}, err), doc)
	}
}

func TestCurrentDateWritesTheOperationsTimes(t *testing.T) {
	env := &expr.Env{Now: time.UnixMilli(5000), ClusterTime: bson.Timestamp{T: 5, I: 3}}
	u, err := update.Compile(value.Document(parse(t, `{$currentDate: {d: true, t: {$type: "timestamp"}}}`)), update.Options{}, env)
	require.NoError(t, err)
	doc, err := u.Apply(parse(t, `{}`), nil)
	require.NoError(t, err)
	assert.Equal(t, value.Date(5000), doc.Lookup("d"))
	assert.Equal(t, value.Timestamp(env.ClusterTime), doc.Lookup("t"))
}

// The lists go into the docs, so each entry must be something that compiles, or fails only over its operand.
func TestEveryListedOperatorIsKnown(t *testing.T) {
	for _, name := range update.Operators() {
		_, err := update.Compile(value.Document(value.DocumentWith(name, value.EmptyDocument)), update.Options{}, nil)
		assert.NoError(t, err, name)
	}
	for _, name := range match.Operators() {
		condition := value.DocumentWith(name, value.Zero)
		_, atTop := match.Compile(condition, nil)
		_, onField := match.Compile(value.DocumentWith("a", value.Document(condition)), nil)
		isUnknown := func(err error) bool { return err != nil && strings.Contains(err.Error(), name+" is not a") }
		assert.False(t, isUnknown(atTop) && isUnknown(onField), name)
	}
}
