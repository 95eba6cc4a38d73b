package command

import (
	"cmp"
	"crypto/md5" //nolint:gosec // the command is named for it
	"encoding"
	"encoding/hex"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// GridFS keeps a file's pieces in ROOT.chunks, numbered by n. Only these two shard keys keep them in order.
var (
	byFile         = shardkey.MustParse("{files_id: 1}")
	byFileAndPiece = shardkey.MustParse("{files_id: 1, n: 1}")
)

// filemd5 sums the pieces of a GridFS file, as older drivers ask after an upload.
func filemd5(r *request) action {
	file, _ := r.Take(r.Owner)
	r.Require(r.Owner)
	ns := cluster.Namespace(r.database + "." + cmp.Or(r.Text("root"), "fs") + ".chunks")
	return func() (object, error) {
		var key shardkey.Pattern
		err := r.underLock(func() (err error) {
			key, err = r.checkGridFS(ns)
			return err
		})
		if err != nil {
			return nil, err
		}
		filter := object{}.Object("files_id", object{}.Value("$eq", file)).Raw()
		pieces, err := r.routed(ns).Find(filter, router.FindOptions{Sort: byFileAndPiece.Document()})
		if err != nil {
			return nil, err
		}
		sum := md5.New() //nolint:gosec // as above
		for i, piece := range pieces.Docs {
			const outOfOrder mongoerr.Code = 10040
			_, data, isBinary := rawbson.Lookup(piece, "data").BinaryOK()
			if n, isNumber := rawbson.Lookup(piece, "n").AsInt64OK(); !isNumber || n != int64(i) || !isBinary {
				return nil, mongoerr.New(outOfOrder, "piece %d of the file is missing, or has no binary data", i)
			}
			sum.Write(data)
		}
		var reply object
		if key.Equal(byFileAndPiece) { // the router passes the sum's state from shard to shard, and returns the last
			state, _ := sum.(encoding.BinaryMarshaler).MarshalBinary()
			reply = bsoncore.AppendBinaryElement(reply, "md5state", bson.TypeBinaryGeneric, state)
		}
		return reply.Count("numChunks", len(pieces.Docs)).Text("md5", hex.EncodeToString(sum.Sum(nil))), nil
	}
}

// checkGridFS returns the shard key of a collection of pieces, and refuses one that cannot give them in order.
func (r *request) checkGridFS(ns cluster.Namespace) (shardkey.Pattern, error) {
	col := r.deployment.Config.Collection(ns)
	if col == nil {
		return shardkey.Pattern{}, nil
	}
	key := col.Key()
	if col.IsSharded() && !key.Equal(byFile) && !key.Equal(byFileAndPiece) {
		return key, mongoerr.New(mongoerr.IllegalOperation,
			"filemd5 needs %s to be sharded on %s or %s", ns, byFile, byFileAndPiece)
	}
	indexes, err := r.deployment.Indexes(ns)
	if err == nil && !slices.ContainsFunc(indexes, func(index store.IndexSpec) bool { return index.Supports(byFileAndPiece) }) {
		err = mongoerr.New(mongoerr.NoQueryExecutionPlans, "filemd5 needs an index on %s", byFileAndPiece)
	}
	return key, err
}
