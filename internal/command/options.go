package command

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// readBatch reads an array that must hold at least one document.
func readBatch(f *fields.Reader, name string) []bson.Raw {
	docs := f.Documents(name)
	if len(docs) == 0 {
		f.Fail(fields.BatchSizeError(name))
	}
	return docs
}

// readHint reads an index's name or key. An empty key is no hint.
func readHint(f *fields.Reader) any {
	v, ok := f.Take("hint", bson.TypeString, bson.TypeEmbeddedDocument)
	switch {
	case v.Type == bson.TypeString:
		return v.StringValue()
	case !ok || isEmpty(v.Value):
		return nil
	}
	return bson.Raw(v.Value)
}

// readSimpleCollation accepts only the collation that compares bytes, as a shard key
// does, and reports whether it was given.
func readSimpleCollation(f *fields.Reader) bool {
	collation := f.Document("collation")
	if collation == nil {
		return false
	}
	if locale, _ := rawbson.Lookup(collation, "locale").StringValueOK(); locale != "simple" && !isEmpty(collation) {
		f.Failf(mongoerr.BadValue, `a shard key compares strings by their bytes, so its collation is {locale: "simple"}`)
	}
	return !isEmpty(collation)
}

// readBypass reads the options by which a write skips the collection's validator and the like.
func (r *request) readBypass() {
	r.call.BypassValidation = r.Flag("bypassDocumentValidation")
	r.Ignore("bypassEmptyTsReplacement")
}

func isEmpty(doc bson.Raw) bool { return doc == nil || len(rawbson.Body(doc)) == 0 }

func readTexts(f *fields.Reader, name string) (texts []string) {
	for _, v := range f.Array(name, bson.TypeString) {
		texts = append(texts, v.StringValue())
	}
	return texts
}
