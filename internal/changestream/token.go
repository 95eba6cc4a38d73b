package changestream

import (
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/oplog"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A token is a place in the history. Its text sorts as the places do, which is all that applications may rely on.
type token struct {
	time     bson.Timestamp
	position oplog.Position
	kind     tokenKind
}

type tokenKind byte

const (
	afterEvent tokenKind = iota
	betweenEvents
	afterInvalidate
)

const tokenFormat = "82%08X%08X%016X%02X" // MongoDB's begin with 82 and the cluster time too

func (t token) text() string { return fmt.Sprintf(tokenFormat, t.time.T, t.time.I, t.position, t.kind) }

func (t token) document() bson.Raw { return rawbson.Object{}.Text("_data", t.text()).Raw() }

func parseToken(doc bson.Raw) (t token, err error) {
	const codeNoData mongoerr.Code = 40647
	text, ok := rawbson.Lookup(doc, "_data").StringValueOK()
	if !ok {
		return t, mongoerr.New(codeNoData, "a resume token has the field _data; give an event's _id as it is")
	}
	_, err = fmt.Sscanf(text, tokenFormat, &t.time.T, &t.time.I, &t.position, &t.kind)
	if err != nil || t.kind > afterInvalidate || t.text() != text {
		return t, mongoerr.New(mongoerr.FailedToParse, "%q is no resume token of this cluster's; give an event's _id as it is", text)
	}
	return t, nil
}
