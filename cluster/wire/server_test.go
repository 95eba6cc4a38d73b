package wire

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/wiremessage"

	"github.com/shardarium/shardarium/internal/command"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func header(length int, opcode wiremessage.OpCode) []byte {
	return wiremessage.AppendHeader(nil, int32(length), 7, 0, opcode)
}

func opMsg(flags wiremessage.MsgFlag, sections ...[]byte) []byte {
	rest := append(wiremessage.AppendMsgFlags(nil, flags), slices.Concat(sections...)...)
	if flags&wiremessage.ChecksumPresent == 0 {
		return append(header(headerSize+len(rest), wiremessage.OpMsg), rest...)
	}
	whole := append(header(headerSize+len(rest)+checksumSize, wiremessage.OpMsg), rest...)
	return binary.LittleEndian.AppendUint32(whole, crc32.Checksum(whole, crc32.MakeTable(crc32.Castagnoli)))
}

func opQuery(doc bson.Raw) []byte {
	rest := slices.Concat(make([]byte, 4), []byte("admin.$cmd\x00"), make([]byte, 8), doc)
	return append(header(headerSize+len(rest), opcodeQuery), rest...)
}

func bodySection(doc bson.Raw) []byte { return append([]byte{0}, doc...) }

func sequenceSection(name string, docs ...bson.Raw) []byte {
	rest := append([]byte(name+"\x00"), slices.Concat(docs...)...)
	return append(binary.LittleEndian.AppendUint32([]byte{1}, uint32(4+len(rest))), rest...)
}

func (r rig) dial() net.Conn {
	conn, err := r.DialContext(r.Context(), "", "")
	require.NoError(r, err)
	return conn
}

// exchange returns the reply's document, or nil if the server closes the connection.
func (r rig) exchange(conn net.Conn, request []byte) bson.Raw {
	go func() { _, _ = conn.Write(request) }() // the server may hang up before it has read all
	head := make([]byte, headerSize)
	if _, err := io.ReadFull(conn, head); err != nil {
		return nil
	}
	length, _, responseTo, opcode, _, _ := wiremessage.ReadHeader(head)
	require.EqualValues(r, 7, responseTo)
	rest := make([]byte, length-headerSize)
	_, err := io.ReadFull(conn, rest)
	require.NoError(r, err)
	return rest[map[wiremessage.OpCode]int{wiremessage.OpMsg: 5, wiremessage.OpReply: 20}[opcode]:]
}

func TestFramesAndFlags(t *testing.T) {
	r := newRig(t)
	conn, empty := r.dial(), rawbson.Object{}.Raw()
	assert.Equal(t, "isdbgrid", r.exchange(conn, opQuery(rawbson.Object{}.Count("ismaster", 1).Text("newOffer", "x").Raw())).Lookup("msg").StringValue())
	assert.EqualValues(t, 115, r.exchange(conn, opQuery(rawbson.Object{}.Count("ping", 1).Raw())).Lookup("code").Int32())

	insert := bodySection(commandBody(t, "t", `{insert: "d"}`))
	_, err := conn.Write(opMsg(wiremessage.MoreToCome, sequenceSection("documents", empty, empty), insert))
	require.NoError(t, err)
	count := bodySection(commandBody(t, "t", `{count: "d"}`))
	assert.EqualValues(t, 2, r.exchange(conn, opMsg(wiremessage.ChecksumPresent|wiremessage.ExhaustAllowed, count)).Lookup("n").Int32())
	assert.Contains(t, r.exchange(conn, opMsg(0, count, sequenceSection("stray", empty))).Lookup("errmsg").StringValue(), "stray")

	tooMany := sequenceSection("documents", slices.Repeat([]bson.Raw{empty}, fields.MaxBatchSize+1)...)
	assert.EqualValues(t, 16, r.exchange(conn, opMsg(0, insert, tooMany)).Lookup("code").Int32())
	var deep rawbson.Object
	for range rawbson.MaxCommandDepth + 1 {
		deep = rawbson.Object{}.Object("a", deep)
	}
	assert.EqualValues(t, 15, r.exchange(conn, opMsg(0, insert, sequenceSection("documents", deep.Raw()))).Lookup("code").Int32())
	assert.EqualValues(t, 2, r.exchange(conn, opMsg(0, count)).Lookup("n").Int32())
}

func malformedMessages(t testing.TB) map[string][]byte {
	ping := bodySection(commandBody(t, "admin", `{ping: 1}`))
	wrongSum := opMsg(wiremessage.ChecksumPresent, ping)
	wrongSum[len(wrongSum)-1]++
	return map[string][]byte{
		"oversized":           header(command.MaxMessageSize+1, wiremessage.OpMsg),
		"negative length":     header(-1, wiremessage.OpMsg),
		"compressed":          header(headerSize, wiremessage.OpCompressed),
		"no flags":            header(headerSize, wiremessage.OpMsg),
		"short query":         header(headerSize, opcodeQuery),
		"HTTP":                []byte("GET / HTTP/1.1\r\n\r\n"),
		"unknown flag":        opMsg(1<<2, ping),
		"wrong checksum":      wrongSum,
		"no body":             opMsg(0),
		"two bodies":          opMsg(0, ping, ping),
		"unknown section":     opMsg(0, ping, []byte{2}),
		"body cut short":      opMsg(0, ping[:len(ping)-1]),
		"bad BSON":            opMsg(0, bodySection(rawbson.Object("\x20a\x00").Raw())),
		"bad BSON in a batch": opMsg(0, ping, sequenceSection("documents", rawbson.Object("\x02a\x00").Raw())),
	}
}

func TestAMalformedMessageClosesOnlyItsConnection(t *testing.T) {
	r := newRig(t)
	bystander, ping := r.dial(), opMsg(0, bodySection(commandBody(t, "admin", `{ping: 1}`)))
	for name, data := range malformedMessages(t) {
		assert.Nil(t, r.exchange(r.dial(), data), name)
		assert.NotNil(t, r.exchange(bystander, ping), name)
	}
}

func TestAHeaderAloneAllocatesLittle(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := readMessage(bufio.NewReader(bytes.NewReader(header(command.MaxMessageSize, wiremessage.OpMsg))))
	runtime.ReadMemStats(&after)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}

func TestConnectionsAreLimitedAndTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		for range MaxConnections {
			r.dial()
		}
		_, err := r.DialContext(t.Context(), "", "")
		require.ErrorContains(t, err, "limit")
		time.Sleep(ConnectionTimeout + time.Second)
		r.dial()
	})
}

func TestServeUntilClose(t *testing.T) {
	r := newRig(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- r.Serve(listener) }()
	client, err := mongo.Connect(options.Client().SetHosts([]string{listener.Addr().String()}))
	require.NoError(t, err)
	_, err = client.Database("t").Collection("c").InsertOne(t.Context(), bson.M{"_id": 1, "k": 1})
	assert.True(t, mongo.IsDuplicateKeyError(err))
	assert.ErrorContains(t, err, "E11000")
	require.NoError(t, client.Disconnect(t.Context()))

	idle := r.dial()
	require.NoError(t, r.Close())
	require.NoError(t, <-served)
	_, err = idle.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
	_, err = r.DialContext(t.Context(), "", "")
	assert.ErrorIs(t, err, net.ErrClosed)
}

func TestPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newRig(t).cluster
		start := c.Now()
		ctx, stop := context.WithTimeout(t.Context(), time.Second+time.Millisecond)
		defer stop()
		Pace(ctx, c, DefaultPace)
		assert.Equal(t, 1000*time.Second, c.Now().Sub(start))
	})
}

// FuzzMessage holds that whatever bytes arrive, nothing panics, each reply is BSON, and the cluster stays sound.
func FuzzMessage(f *testing.F) {
	for _, text := range []string{
		`{find: "c", filter: {k: {$in: [1, 15]}}, sort: {k: -1}, projection: {k: 1}, skip: 1, limit: 5, hint: {k: 1}}`,
		`{aggregate: "c", pipeline: [{$match: {k: 1}}, {$group: {_id: "$k", n: {$sum: 1}}}], cursor: {batchSize: 1}}`,
		`{update: "c", updates: [{q: {k: 1}, u: {$set: {v: 12}}, upsert: true}]}`,
		`{explain: {findAndModify: "c", query: {}, sort: {k: 1}, remove: true}}`,
		`{createIndexes: "c", indexes: [{key: {v: 1}, name: "v", partialFilterExpression: {v: 1}}]}`,
	} {
		f.Add(opMsg(0, bodySection(commandBody(f, "t", text))))
	}
	for _, text := range []string{
		`{split: "t.c", bounds: [{k: MinKey}, {k: 10}]}`,
		`{moveRange: "t.c", min: {k: 12}, toShard: "shard2"}`,
		`{reshardCollection: "t.c", key: {_id: 1}, numInitialChunks: 2, zones: []}`,
	} {
		f.Add(opMsg(0, bodySection(commandBody(f, "admin", text))))
	}
	for _, data := range malformedMessages(f) {
		f.Add(data)
	}
	f.Add(opQuery(rawbson.Object{}.Object("$query", rawbson.Object{}.Count("isMaster", 1)).Raw()))
	f.Add(opMsg(0, bodySection(commandBody(f, "t", `{insert: "c"}`)), sequenceSection("documents", rawbson.Object{}.Count("k", 3).Raw())))
	f.Add(slices.Concat(
		opMsg(0, bodySection(commandBody(f, "t", `{find: "c", batchSize: 1}`))),
		opMsg(wiremessage.ChecksumPresent, bodySection(commandBody(f, "t", `{getMore: 1, collection: "c"}`)))))
	original := newRig(f).cluster
	f.Fuzz(func(t *testing.T, data []byte) {
		fork := original.Fork()
		s, in := NewServer(fork), bufio.NewReader(bytes.NewReader(data))
		defer s.Close()
		for m, err := readMessage(in); err == nil; m, err = readMessage(in) {
			reply := s.commands.Run(t.Context(), &command.Connection{}, &m.Message).Raw()
			require.NoError(t, reply.Validate())
			code, _ := reply.Lookup("code").Int32OK()
			require.NotEqualValues(t, 1, code, "%s: %s", m.Body, reply) // the code of a panic
		}
		require.NoError(t, fork.Check())
	})
}

func BenchmarkDriver(b *testing.B) {
	collection := func(b *testing.B) *mongo.Collection { return newRig(b).client().Database("t").Collection("c") }
	b.Run("InsertOne", func(b *testing.B) {
		col, ctx := collection(b), context.Background()
		for i := 20; b.Loop(); i++ {
			if _, err := col.InsertOne(ctx, rawbson.Object{}.Count("_id", i).Count("k", i).Raw()); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("FindOne", func(b *testing.B) {
		col, ctx := collection(b), context.Background()
		for i := 0; b.Loop(); i++ {
			if err := col.FindOne(ctx, rawbson.Object{}.Count("k", i%20).Raw()).Err(); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("ConnectAndDisconnect", func(b *testing.B) {
		server, ctx := newRig(b).Server, context.Background()
		for b.Loop() {
			client, err := mongo.Connect(options.Client().SetDialer(server))
			require.NoError(b, err)
			require.NoError(b, client.Ping(ctx, nil))
			require.NoError(b, client.Disconnect(ctx))
		}
	})
}
