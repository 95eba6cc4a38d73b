package clusterfile_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"golang.org/x/text/encoding/unicode"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clusterfile"
)

func written(t *testing.T, f *clusterfile.File) string {
	var text bytes.Buffer
	require.NoError(t, f.Write(&text))
	return text.String()
}

func sample(t *testing.T) *clusterfile.File {
	f, err := clusterfile.Read("testdata/version1.yaml")
	require.NoError(t, err)
	return f
}

func TestVersion1IsRead(t *testing.T) {
	f := sample(t)
	assert.Equal(t, cluster.MongoDB70, f.MongoDB)
	assert.Equal(t, 3, f.Shards)
	for ns, key := range map[cluster.Namespace]string{
		"shop.orders":   `{customerId: 1, createdAt: 1}`,
		"test_7.events": `{tenant: "hashed"}`,
		"test_.events":  `{tenant: "hashed"}`,
		"any.log_a.b":   `{day: 1, host: "hashed"}`,
	} {
		assert.Equal(t, key, f.Match(ns).Key.String(), ns)
	}
	assert.True(t, f.Match("shop.log_errors").Key.IsZero(), "a whole name goes before a wildcard")
	assert.Nil(t, f.Match("test_7.old.events"))
	users := f.Match("shop.users")
	assert.True(t, users.Unique)
	assert.Equal(t, []cluster.ShardID{"shard1", "shard2"}, users.Zones[1].Shards)
	assert.Equal(t, `{region: "EV", email: MinKey}`, users.Zones[0].Max.String())
}

func TestAFileIsTheSameHoweverItIsSaved(t *testing.T) {
	text, err := os.ReadFile("testdata/version1.yaml")
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	require.NoError(t, err)
	want := written(t, sample(t))
	for name, variant := range map[string]string{
		"as written":   want,
		"UTF-16":       string(utf16),
		"a BOM":        "\ufeff" + string(text),
		"CRLF":         strings.ReplaceAll(string(text), "\n", "\r\n"),
		"markers":      "---\n" + string(text) + "---\n",
		"a number":     strings.Replace(string(text), `"7.0"`, "7.0", 1),
		"no version":   strings.Replace(string(text), "version: 1\n", "", 1),
		"a bare key":   strings.Replace(string(text), `'{customerId: 1, createdAt: 1}'`, `{customerId:1, createdAt:1}`, 1),
		"a key as map": strings.Replace(string(text), `'{region: 1, email: 1}'`, "\n      region: 1\n      email: 1", 1),
	} {
		f, err := clusterfile.Parse([]byte(variant))
		require.NoError(t, err, name)
		assert.Equal(t, want, written(t, f), name)
	}
}

func TestAMistakeGetsItsLineAndItsCure(t *testing.T) {
	const rule = "shards: 2\ncollections:\n  "
	for text, want := range map[string]string{
		"":                                  "the file is empty",
		"[1]":                               "line 1: a cluster file is a map",
		"shards: 2\nshard: 3":               `line 2: "shard" is not known here`,
		"\nshards: many":                    "line 2: shards is how many",
		"mongodb: 4.4":                      `line 1: mongodb cannot be "4.4"; write "8.0"`,
		"version: 2\nmore: 1":               "line 1: version is that of the file's format",
		"shards: 1\n---\nshards: 2":         "line 2: a second document",
		rule + "*.a: '{a: 1}'":              "around a name that begins with *",
		rule + "orders: '{a: 1}'":           "line 3: \"orders\" is no name",
		rule + "a.b:":                       "line 3: a.b has no key",
		rule + "a.b: customerId":            `line 3: "customerId" is no key`,
		rule + "a.b: '{a: -1}'":             "line 3: ",
		rule + "a.b: &x {a: *x}":            "line 3: write a document in quotes",
		rule + "a.b: {unique: true}":        "line 3: a.b has no key",
		rule + "a.b: {a: 1}\n  a.b: {b: 1}": "line 4: a.b is on line 3 too",
		rule + "a.b: {key: {a: hashed}, unique: true}":                                              "line 3: a hashed key cannot be unique",
		rule + "a.b: {key: {a: 1}, zones: [{name: z}]}":                                             "line 3: a zone needs",
		rule + "a.b: {key: {a: 1}, zones: [{name: z, shards: [shard2], min: {a: 1}, max: {a: 2}}]}": "shard0 to shard1",
	} {
		_, err := clusterfile.Parse([]byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestARuleHoldsWheneverItsCollectionIsCreated(t *testing.T) {
	c, err := sample(t).NewCluster(cluster.Options{})
	require.NoError(t, err)
	for range 2 {
		result, err := c.Collection("shop.users").InsertOne(bson.M{"region": "EU", "email": "a"})
		require.NoError(t, err)
		assert.Equal(t, []cluster.ShardID{"shard0"}, result.Route.Shards)
		result, err = c.Collection("shop.users").InsertOne(bson.M{"region": "US", "email": "a"})
		require.NoError(t, err)
		assert.NotContains(t, result.Route.Shards, cluster.ShardID("shard0"))
		_, err = c.Collection("shop.users").InsertOne(bson.M{"region": "US", "email": "a"})
		require.ErrorContains(t, err, "E11000")
		require.NoError(t, c.DropDatabase("shop"))
	}
	require.NoError(t, c.Check())
}
