package definition

import (
	"cmp"
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/release"
)

// A Change is what collMod asks for. Whatever is zero stays as it is.
type Change struct {
	Index *IndexChange

	validation Validation
	cap        Cap
	images     *bool
	viewOn     string
	pipeline   []bson.Raw
}

// An IndexChange names an index by its Name or by its Key.
type IndexChange struct {
	Name               string
	Key                bson.Raw
	Hidden             *bool
	ExpireAfterSeconds *int32
}

// ReadChange takes the options of collMod. Those that it leaves are the caller's to refuse.
func ReadChange(f *fields.Reader, r *release.Release) (c Change) {
	f.Within("index", f.Document("index"), func(f *fields.Reader) { c.Index = readIndexChange(f) })
	c.validation = readValidation(f)
	c.images = readImages(f, "collMod", r)
	c.viewOn, c.pipeline = readView(f)
	if f.Has("cappedSize") {
		f.Fail(r.CheckOption("collMod", "cappedSize"))
		if c.cap.Bytes = f.Integer("cappedSize"); c.cap.Bytes <= 0 {
			f.Failf(mongoerr.BadValue, "cappedSize must be above 0")
		}
	}
	if f.Has("cappedMax") {
		f.Fail(r.CheckOption("collMod", "cappedMax"))
		c.cap.Documents = readMax(f, "cappedMax")
	}
	return c
}

func readIndexChange(f *fields.Reader) *IndexChange {
	c := &IndexChange{Name: f.Text("name"), Key: f.Document("keyPattern")}
	if f.Has("hidden") {
		c.Hidden = new(f.Flag("hidden"))
	}
	if f.Has("expireAfterSeconds") {
		seconds := f.Integer("expireAfterSeconds")
		if seconds < 0 || seconds > math.MaxInt32 {
			f.Failf(mongoerr.InvalidOptions, "expireAfterSeconds is 0 to %d, not %d", math.MaxInt32, seconds)
		}
		c.ExpireAfterSeconds = new(int32(seconds))
	}
	f.RefuseRest()
	if (c.Name == "") == (c.Key == nil) || c.Hidden == nil && c.ExpireAfterSeconds == nil {
		f.Failf(mongoerr.InvalidOptions, "collMod's index takes either name or keyPattern, and hidden or expireAfterSeconds")
	}
	return c
}

// OfCollection returns a collection's options as the change leaves them.
func (c Change) OfCollection(o Options, r *release.Release) (Options, error) {
	switch {
	case c.viewOn != "" || c.pipeline != nil:
		return o, mongoerr.New(mongoerr.InvalidOptions, "only a view has viewOn and a pipeline")
	case c.cap != Cap{} && !o.Cap.IsSet():
		return o, mongoerr.New(mongoerr.InvalidOptions, "only a capped collection has cappedSize and cappedMax")
	}
	o.Cap = Cap{cmp.Or(c.cap.Bytes, o.Cap.Bytes), cmp.Or(c.cap.Documents, o.Cap.Documents)}
	if c.images != nil {
		o.PreAndPostImages = *c.images
	}
	if !c.validation.isGiven() {
		return o, nil
	}
	o.Validation = o.Validation.changedBy(c.validation)
	err := o.Validation.compile(o.Collator, r)
	return o, err
}

// OfView returns a view as the change leaves it.
func (c Change) OfView(v View) (*View, error) {
	if c.Index != nil || c.validation.isGiven() || c.cap != (Cap{}) || c.images != nil {
		return nil, mongoerr.New(mongoerr.InvalidOptions, "of a view, only viewOn and the pipeline can be changed")
	}
	v.On = cmp.Or(c.viewOn, v.On)
	if c.pipeline != nil {
		v.Pipeline = c.pipeline
	}
	return &v, nil
}

// Describe returns what the change sets, but for its index, as a change stream's event shows it.
func (c Change) Describe() rawbson.Object {
	doc := c.validation.appendTo(rawbson.Object{})
	if c.viewOn != "" {
		doc = doc.Text("viewOn", c.viewOn)
	}
	if c.pipeline != nil {
		doc = doc.Documents("pipeline", c.pipeline)
	}
	if c.images != nil {
		doc = doc.Object(imagesOption, rawbson.Object{}.Flag("enabled", *c.images))
	}
	if c.cap.Bytes > 0 {
		doc = doc.Long("cappedSize", c.cap.Bytes)
	}
	if c.cap.Documents > 0 {
		doc = doc.Long("cappedMax", c.cap.Documents)
	}
	return doc
}
