package replies

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/clustertest"
	"github.com/shardarium/shardarium/internal/rawbson"
)

var (
	record = flag.String("record", "", "the URI of a scratch cluster of real MongoDB, whose answers are to be recorded")
	spare  = flag.String("spare", "shard3/localhost:27018", "the spare shard that addShard adds")
)

// A session plays the commands on one cluster.
type session struct {
	*testing.T
	client *mongo.Client
	wait   func() // lets the balancer work for a while
}

func steps(t *testing.T) (lines []string) {
	text, err := os.ReadFile("testdata/commands.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

func (s session) run(database string, command any) bson.Raw {
	reply, err := s.client.Database(database).RunCommand(s.Context(), command).Raw()
	if refusal, ok := errors.AsType[mongo.CommandError](err); ok && refusal.Raw != nil {
		return refusal.Raw
	}
	if refusal, ok := errors.AsType[mongo.WriteException](err); ok {
		return refusal.Raw
	}
	require.NoError(s, err)
	return reply
}

// play carries out a step, and returns its answer.
func (s session) play(step string) string {
	word, rest, _ := strings.Cut(step, " ")
	var reply bson.Raw
	switch word {
	case "load":
		reply = s.load(rest)
	case "pause": // a shard of 5.0 reads the settings twice a minute
		for range 7 {
			s.wait()
		}
		return "{}"
	case "addShard":
		reply = s.run("admin", bson.M{"addShard": *spare})
	case "settle":
		for range 60 {
			s.wait()
			reply = s.run("admin", bson.M{"balancerCollectionStatus": rest})
			if rests, _ := reply.Lookup("balancerCompliant").BooleanOK(); rests {
				break
			}
		}
		s.wait() // for the round's other migrations
	default:
		command, err := rawbson.ParseShell(rest)
		require.NoError(s, err)
		reply = s.run(word, command)
	}
	return render(bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: reply}, false)
}

// load takes a namespace, a count and perhaps a modulus, and inserts {_id: i, k: i % modulus} in documents of 1,000 bytes.
func (s session) load(arguments string) bson.Raw {
	var namespace string
	count, modulus := int32(0), int32(math.MaxInt32)
	_, _ = fmt.Sscan(arguments, &namespace, &count, &modulus)
	database, collection, _ := strings.Cut(namespace, ".")
	var docs bson.A
	for i := range count {
		docs = append(
			docs,
			bson.D{{Key: "_id", Value: i}, {Key: "k", Value: i % modulus}, {Key: "pad", Value: strings.Repeat("x", 969)}},
		)
	}
	return s.run(database, bson.D{{Key: "insert", Value: collection}, {Key: "documents", Value: docs}})
}

func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("give -record to ask real MongoDB")
	}
	s := session{T: t, client: connect(t, options.Client().ApplyURI(*record)), wait: func() { time.Sleep(5 * time.Second) }}
	// Resharding would last five minutes. A debug build of 8.0 does not survive one that lasts over half a minute.
	_, configServer, _ := strings.Cut(s.run("admin", bson.M{"getShardMap": 1}).Lookup("map", "config").StringValue(), "/")
	direct := session{T: t, client: connect(t, options.Client().SetHosts([]string{configServer}).SetDirect(true))}
	for _, wait := range []string{"reshardingMinimumOperationDurationMillis", "reshardingDelayBeforeRemainingOperationTimeQueryMillis"} {
		direct.run("admin", bson.D{{Key: "setParameter", Value: 1}, {Key: wait, Value: 0}})
	}

	var text strings.Builder
	for _, step := range steps(t) {
		t.Log(step)
		fmt.Fprintf(&text, "%s\n\t%s\n", step, s.play(step))
	}
	version := s.run("admin", bson.M{"buildInfo": 1}).Lookup("version").StringValue()
	require.NoError(t, os.WriteFile("testdata/"+version[:3]+".txt", []byte(text.String()), 0o644))
}

func connect(t *testing.T, settings *options.ClientOptions) *mongo.Client {
	client, err := mongo.Connect(settings)
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Disconnect(t.Context()) })
	return client
}

// TestRepliesAreMongoDBs plays the commands on the simulator. A step in testdata/known.txt must still differ,
// so that the list stays true.
func TestRepliesAreMongoDBs(t *testing.T) {
	known, err := os.ReadFile("testdata/known.txt")
	require.NoError(t, err)
	for _, version := range []cluster.Version{cluster.MongoDB80, cluster.MongoDB70, cluster.MongoDB50} {
		t.Run(string(version), func(t *testing.T) {
			recorded, err := os.ReadFile("testdata/" + string(version) + ".txt")
			require.NoError(t, err)
			lines, all := strings.Split(string(recorded), "\n"), steps(t)
			require.Len(t, lines, 2*len(all)+1, "record it again")
			client, c := clustertest.New(t, cluster.Options{Version: version, Shards: 3, OrphanDelay: cluster.NoDelay})
			s := session{T: t, client: client, wait: func() { c.Advance(5 * time.Second) }}
			agreed := 0
			for i, step := range all {
				require.Equal(t, lines[2*i], step, "record it again")
				want, got := strings.TrimSpace(lines[2*i+1]), s.play(step)
				if got == want {
					agreed++
				}
				isKnown := regexp.MustCompile(
					`(?m)^[\d. ]*` + string(version) + `[\d. ]*\t` + regexp.QuoteMeta(step) + `$`,
				).Match(
					known,
				)
				if isKnown == (got == want) {
					t.Errorf("%s (known to differ: %t)\nMongoDB: %s\n   ours: %s", step, isKnown, want, got)
				}
			}
			t.Logf("%d of %d replies agree", agreed, len(all))
		})
	}
}
