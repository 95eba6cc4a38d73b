package changestream

import (
	"cmp"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/release"
)

// options are those of a $changeStream stage.
type options struct {
	wholeCluster, expanded bool
	// fullDocument and beforeChange are the modes for the document after an update, and before any change.
	fullDocument, beforeChange string

	startAt             *bson.Timestamp
	resumeFrom          bson.Raw
	mayFollowInvalidate bool // the token came as startAfter
}

// The modes.
const (
	updateLookup  = "updateLookup"
	whenAvailable = "whenAvailable"
	required      = "required"
)

func (o *options) read(spec bson.RawValue, r *release.Release) error {
	const codeTwoTokens, codeTokenAndTime mongoerr.Code = 50865, 40674
	doc, ok := spec.DocumentOK()
	if !ok {
		return mongoerr.New(r.StreamOperandCode, "$changeStream takes a document")
	}
	return fields.Read("$changeStream", doc, func(f *fields.Reader) {
		for _, name := range rawbson.Names(doc) {
			f.Fail(r.CheckOption(f.Owner, name))
		}
		o.wholeCluster = f.Flag("allChangesForCluster")
		o.expanded = f.Flag("showExpandedEvents")
		o.fullDocument = readMode(f, "fullDocument", "default", updateLookup, whenAvailable, required)
		o.beforeChange = readMode(f, "fullDocumentBeforeChange", "off", whenAvailable, required)
		resumeAfter, startAfter := f.Document("resumeAfter"), f.Document("startAfter")
		if resumeAfter != nil && startAfter != nil {
			f.Failf(codeTwoTokens, "give resumeAfter or startAfter, not both")
		}
		o.resumeFrom = resumeAfter
		if startAfter != nil {
			o.resumeFrom = startAfter
			o.mayFollowInvalidate = true
		}
		if v, given := f.Take("startAtOperationTime", bson.TypeTimestamp); given {
			t, i := v.Timestamp()
			o.startAt = &bson.Timestamp{T: t, I: i}
		}
		if o.startAt != nil && o.resumeFrom != nil {
			f.Failf(codeTokenAndTime, "give a resume token or startAtOperationTime, not both")
		}
	})
}

// readMode reads one of the modes, of which the first is the default.
func readMode(f *fields.Reader, name string, modes ...string) string {
	mode := cmp.Or(f.Text(name), modes[0])
	if !slices.Contains(modes, mode) {
		f.Failf(mongoerr.BadValue, "%s is one of %s, not %q", name, strings.Join(modes, ", "), mode)
	}
	return mode
}
