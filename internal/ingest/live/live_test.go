package live

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

func TestOnlyReadsPass(t *testing.T) {
	pipeline := func(stage string) bson.D {
		return bson.D{{Key: "aggregate", Value: "c"}, {Key: "pipeline", Value: bson.A{bson.M{"$match": bson.M{}}, bson.M{stage: "d"}}}}
	}
	for _, command := range []bson.D{{{Key: "drop", Value: "c"}}, {}, pipeline("$out"), pipeline("$merge"), pipeline("$facet")} {
		_, err := new(Server).Run(t.Context(), "d", command) // it has no connection, so nothing could be sent
		assert.ErrorIs(t, err, mongoerr.IllegalOperation)
	}
}

func TestAMalformedURIShowsNoPartOfItsPassword(t *testing.T) {
	for _, uri := range []string{
		"mongodb://ann:hunter@two@127.0.0.1", "mongodb://ann:hunter@two/x@127.0.0.1", "mongodb://ann:hunter@two?x@127.0.0.1",
		"mongodb://ann:hunter/two@127.0.0.1", "mongodb://ann:hunter%two@127.0.0.1", "mongodb://ann:hunter:two@127.0.0.1",
		"mongodb://ann:huntertwo", "mongodb:/ann:huntertwo@127.0.0.1", "mongo://ann:huntertwo@127.0.0.1", "ann:huntertwo@127.0.0.1",
		"mongodb://ann:huntertwo@127.0.0.1/?tls=huntertwo", "mongodb://ann:huntertwo@127.0.0.1:port", `"mongodb://ann:huntertwo@127.0.0.1"`,
	} {
		assert.True(t, IsURI(uri), uri)
		_, err := applyURI(options.Client(), uri)
		require.Error(t, err, uri)
		assert.NotRegexp(t, `hunter|two|%tw`, err.Error())
	}
}

func TestHideCoversEveryURIOfACommandLine(t *testing.T) {
	arguments := []string{"advise", `mongodb://a:se"cret@h`, "--key=mongodb://a:secret@h", `{a: "b@c"}`}
	assert.Equal(t, `<URI> "<URI>" <URI> {a: "b@c"}`,
		Hide(`mongodb://a:se"cret@h "mongodb://a:se\"cret@h" mongodb://a:secret@h {a: "b@c"}`, arguments))
}
