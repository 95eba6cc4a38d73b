// Package definition is what create and collMod say about a collection or a view.
//
// It reads their options, checks them, and writes them as listCollections does. Its values never
// change once they are made, so the catalog, its clones and running operations all share them.
package definition

import (
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/release"
)

// Options are a collection's. The zero value is a plain collection.
type Options struct {
	// Collator is the default for operations and indexes, and always that of the _id index.
	Collator   *collation.Collator
	Validation Validation
	Cap        Cap
	// PreAndPostImages lets change streams see a document as it was before and after a change.
	PreAndPostImages bool
}

// A Cap is how much a capped collection keeps. Bytes is 0 for any other, and Documents is 0 if no max was given.
type Cap struct{ Bytes, Documents int64 }

// IsSet reports whether the collection is capped.
func (c Cap) IsSet() bool { return c.Bytes > 0 }

// Stats returns the fields that collStats has about the cap.
func (c Cap) Stats(scale int64) rawbson.Object {
	stats := rawbson.Object{}.Flag("capped", c.IsSet())
	if !c.IsSet() {
		return stats
	}
	return stats.Number("max", c.Documents).Number("maxSize", c.Bytes/scale)
}

// A Definition is what create asks for: a view if View is set, and otherwise a collection.
type Definition struct {
	Options Options
	View    *View
}

const imagesOption = "changeStreamPreAndPostImages"

// Read takes the options of create. Those that it leaves, such as timeseries, are the caller's to refuse.
func Read(f *fields.Reader, r *release.Release) (d Definition) {
	// mongorestore repeats the index that every collection has, and the others tune a storage engine.
	f.Ignore("idIndex", "storageEngine", "indexOptionDefaults")
	collator, err := collation.Parse(f.Document("collation"))
	f.Fail(err)
	o := &d.Options
	o.Collator = collator
	o.Cap = readCap(f, r)
	o.Validation = readValidation(f)
	f.Fail(o.Validation.compile(collator, r))
	if images := readImages(f, "create", r); images != nil {
		o.PreAndPostImages = *images
	}
	on, stages := readView(f)
	switch {
	case on != "":
		d.View = &View{On: on, Pipeline: stages, Collator: collator}
	case stages != nil:
		f.Failf(mongoerr.InvalidOptions, "a view's pipeline needs viewOn, the collection that it reads")
	}
	return d
}

func readCap(f *fields.Reader, r *release.Release) Cap {
	capped := f.Flag("capped")
	size := f.Integer("size")
	switch {
	case size < 0:
		f.Failf(r.NegativeCountCode, "a capped collection's size cannot be negative")
	case capped != f.Has("size"), !capped && f.Has("max"):
		f.Failf(mongoerr.InvalidOptions, "capped: true and a size in bytes go together, and max needs both")
	}
	if !capped {
		return Cap{}
	}
	c := Cap{Bytes: max(size, 1)}
	if unit := r.CappedUnit; unit > 1 {
		c.Bytes = (min(c.Bytes, math.MaxInt64-unit) + unit - 1) / unit * unit
	}
	if f.Has("max") {
		c.Documents = readMax(f, "max")
	}
	return c
}

// readMax reads the most documents that a capped collection keeps. Zero or less means any number.
func readMax(f *fields.Reader, name string) int64 {
	if n := f.Integer(name); n > 0 {
		return n
	}
	return math.MaxInt32
}

func readImages(f *fields.Reader, command string, r *release.Release) (enabled *bool) {
	f.Within(imagesOption, f.Document(imagesOption), func(f *fields.Reader) {
		f.Fail(r.CheckOption(command, imagesOption))
		f.Require("enabled")
		enabled = new(f.Flag("enabled"))
	})
	return enabled
}

// Document returns the options as listCollections shows them.
func (d Definition) Document() bson.Raw {
	var doc rawbson.Object
	if d.View != nil {
		return d.View.appendTo(doc).Raw()
	}
	o := d.Options
	if o.Cap.IsSet() {
		doc = doc.Flag("capped", true).Number("size", o.Cap.Bytes)
	}
	if o.Cap.Documents > 0 {
		doc = doc.Number("max", o.Cap.Documents)
	}
	if o.PreAndPostImages {
		doc = doc.Object(imagesOption, rawbson.Object{}.Flag("enabled", true))
	}
	return appendCollation(o.Validation.appendTo(doc), o.Collator).Raw()
}

func appendCollation(doc rawbson.Object, collator *collation.Collator) rawbson.Object {
	if collator == nil {
		return doc
	}
	return doc.Document("collation", collator.Spec())
}
