package store

import (
	"bytes"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// listedOptions are the options of an index, in the order in which listIndexes shows them.
var listedOptions = []string{
	"background", "unique", "hidden", "partialFilterExpression", "sparse", "expireAfterSeconds", "storageEngine",
	"weights", "default_language", "language_override", "textIndexVersion", "2dsphereIndexVersion",
	"bits", "min", "max", "bucketSize", "collation", "wildcardProjection", "coarsestIndexedLevel", "finestIndexedLevel",
}

// inertOptions are listed, and make no index differ from another.
var inertOptions = []string{"background", "sparse", "storageEngine"}

// IsIndexOption reports whether MongoDB knows an option of an index by that name.
func IsIndexOption(name string) bool { return slices.Contains(listedOptions, name) }

// ParseIndexSpec reads an entry of createIndexes. The result has been through [NewIndexSpec].
func ParseIndexSpec(doc bson.Raw) (IndexSpec, error) {
	var spec IndexSpec
	var others rawbson.Object
	for name, v := range rawbson.Elements(doc) {
		var err error
		switch name := string(name); name {
		case "v", "ns", "dropDups": // of older servers, and still in dumps
		case "name":
			if err = checkType(name, v, bson.TypeString); err == nil {
				spec.Name = v.StringValue()
			}
		case "key":
			spec.Key, err = v.Value, checkType(name, v, bson.TypeEmbeddedDocument)
		case "partialFilterExpression":
			spec.PartialFilter, err = v.Value, checkType(name, v, bson.TypeEmbeddedDocument)
		case "collation":
			spec.Collation, err = v.Value, checkType(name, v, bson.TypeEmbeddedDocument)
		case "unique":
			spec.Unique, err = flagOf(name, v)
		case "hidden":
			spec.Hidden, err = flagOf(name, v)
		case "sparse":
			if spec.Sparse, err = flagOf(name, v); !spec.Sparse {
				others = others.Flag(name, false) // of the three flags, MongoDB lists this one when it is off
			}
		case "expireAfterSeconds":
			spec.ExpireAfterSeconds, err = secondsOf(v)
		default:
			others = others.Value(name, v)
		}
		if err != nil {
			return IndexSpec{}, err
		}
	}
	spec.Options = others.Raw()
	return NewIndexSpec(spec)
}

func checkType(option string, v bson.RawValue, wanted bson.Type) error {
	if v.Type != wanted {
		return mongoerr.New(mongoerr.TypeMismatch, "an index's %s must be of type %s, not %s", option, wanted, v.Type)
	}
	return nil
}

func flagOf(option string, v bson.RawValue) (bool, error) {
	if number, ok := v.AsFloat64OK(); ok {
		return number != 0, nil
	}
	if err := checkType(option, v, bson.TypeBoolean); err != nil {
		return false, err
	}
	return v.Boolean(), nil
}

func secondsOf(v bson.RawValue) (*int32, error) {
	seconds, ok := v.AsFloat64OK()
	if !ok || math.IsNaN(seconds) || math.Abs(seconds) > math.MaxInt32 {
		return nil, cannotCreate("expireAfterSeconds must be a number up to %d, not %s", math.MaxInt32, rawbson.Format(v))
	}
	return new(int32(seconds)), nil
}

func (s IndexSpec) option(name string) bson.RawValue {
	if s.Options == nil {
		return bson.RawValue{}
	}
	return rawbson.Lookup(s.Options, name)
}

// setOption replaces or adds one of the spec's Options.
func (s *IndexSpec) setOption(name string, value any) {
	v, _ := rawbson.ValueOf(value) // callers give plain values
	var options rawbson.Object
	for _, listed := range listedOptions {
		if listed == name {
			options = options.Value(name, v)
		} else if old := s.option(listed); !old.IsZero() {
			options = options.Value(listed, old)
		}
	}
	s.Options = options.Raw()
}

func (s *IndexSpec) defaultOption(name string, value any) {
	if s.option(name).IsZero() {
		s.setOption(name, value)
	}
}

// checkOptions refuses what no kind of index takes, and writes the collation out in full.
func (s *IndexSpec) checkOptions() error {
	if len(s.Options) <= len(emptyDocument) {
		s.Options = nil
	}
	for _, name := range rawbson.Names(orEmpty(s.Options)) {
		switch {
		case name == "clustered", name == "prepareUnique", name == "columnstoreProjection":
			return mongoerr.Unsupported("the option %s of an index", name)
		case !IsIndexOption(name):
			return mongoerr.New(mongoerr.InvalidIndexSpecificationOption, "an index has no option %q", name)
		}
	}
	if v := s.option("background"); !v.IsZero() {
		background, err := flagOf("background", v)
		if err != nil {
			return err
		}
		s.setOption("background", background)
	}
	if s.ExpireAfterSeconds != nil && *s.ExpireAfterSeconds < 0 {
		return cannotCreate("expireAfterSeconds cannot be negative")
	}
	if s.ExpireAfterSeconds != nil && len(rawbson.Names(s.Key)) > 1 {
		return cannotCreate("a TTL index has only one field, which holds the date")
	}
	if len(s.Collation) <= len(emptyDocument) {
		s.Collation = nil
		return nil
	}
	collator, err := collation.Parse(s.Collation)
	if collator != nil {
		s.Collation = collator.Spec()
	}
	return err
}

func orEmpty(doc bson.Raw) bson.Raw {
	if doc == nil {
		return emptyDocument
	}
	return doc
}

// Collator returns the index's collation, or nil for the simple one.
func (s IndexSpec) Collator() *collation.Collator {
	collator, _ := collation.Parse(s.Collation) // NewIndexSpec has checked it
	return collator
}

// InCollection returns the spec as a collection with this default collation keeps it:
// one that names no collation takes the default, and the simple one is not written down.
func (s IndexSpec) InCollection(byDefault *collation.Collator) (IndexSpec, error) {
	collator := byDefault
	if s.Collation != nil {
		collator = s.Collator()
	}
	switch kind := s.Kind(); {
	case s.Name == IDIndex.Name && !collator.Equal(byDefault):
		return IndexSpec{}, mongoerr.New(mongoerr.BadValue,
			"the _id index has its collection's default collation, and no other")
	case collator != nil && (kind == TextIndex || kind == PlaneIndex):
		return IndexSpec{}, cannotCreate(`a %s index has no collation: give it {locale: "simple"}`, kind)
	}
	s.Collation = collator.Spec()
	return s, nil
}

// Document returns the spec as listIndexes shows it.
func (s IndexSpec) Document() bson.Raw {
	o := rawbson.Object{}.Count("v", 2).Document("key", s.Key).Text("name", s.Name)
	for _, name := range listedOptions {
		switch {
		case name == "unique" && s.Unique, name == "hidden" && s.Hidden, name == "sparse" && s.Sparse:
			o = o.Flag(name, true)
		case name == "partialFilterExpression" && len(s.PartialFilter) > 0:
			o = o.Document(name, s.PartialFilter)
		case name == "expireAfterSeconds" && s.ExpireAfterSeconds != nil:
			o = o.Count(name, int(*s.ExpireAfterSeconds))
		case name == "collation" && s.Collation != nil:
			o = o.Document(name, s.Collation)
		case !s.option(name).IsZero():
			o = o.Value(name, s.option(name))
		}
	}
	return o.Raw()
}

// SameEntries says whether two indexes are one in MongoDB's eyes, so that a collection can have only one of them.
func (s IndexSpec) SameEntries(other IndexSpec) bool {
	return s.SameKey(other.Key) && s.Unique == other.Unique && s.Sparse == other.Sparse &&
		sameDocument(s.PartialFilter, other.PartialFilter) && sameDocument(s.Collation, other.Collation) &&
		sameValue(s.option("wildcardProjection"), other.option("wildcardProjection"))
}

// Equal says whether two specs agree in name, key and options.
func (s IndexSpec) Equal(other IndexSpec) bool {
	differs := func(name string) bool {
		return !slices.Contains(inertOptions, name) && !sameValue(s.option(name), other.option(name))
	}
	mine, theirs := s.ExpireAfterSeconds, other.ExpireAfterSeconds
	sameExpiry := mine == theirs || mine != nil && theirs != nil && *mine == *theirs
	return s.Name == other.Name && s.SameEntries(other) && s.Hidden == other.Hidden && sameExpiry &&
		(bytes.Equal(s.Options, other.Options) || !slices.ContainsFunc(listedOptions, differs))
}
