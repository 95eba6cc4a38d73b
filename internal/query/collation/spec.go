package collation

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeIncompatibleVersion mongoerr.Code = 161
	codeMissingField        mongoerr.Code = 40414
	codeUnknownField        mongoerr.Code = 40415
)

const (
	icuVersion        = "57.1"
	emptyDocumentSize = 5
)

// A spec is a collation with every option filled in, in the order that listIndexes shows.
type spec struct {
	Locale          string `bson:"locale"`
	CaseLevel       bool   `bson:"caseLevel"`
	CaseFirst       string `bson:"caseFirst"`
	Strength        int32  `bson:"strength"`
	NumericOrdering bool   `bson:"numericOrdering"`
	Alternate       string `bson:"alternate"`
	MaxVariable     string `bson:"maxVariable"`
	Normalization   bool   `bson:"normalization"`
	Backwards       bool   `bson:"backwards"`
	Version         string `bson:"version"`
}

// Parse reads a collation document, such as {locale: "en", strength: 2}.
// The result is nil for {locale: "simple"}, and for an empty document or none.
func Parse(doc bson.Raw) (*Collator, error) {
	if len(doc) <= emptyDocumentSize {
		return nil, nil
	}
	name, _ := rawbson.Lookup(doc, "locale").StringValueOK()
	s := defaultsOf(name)
	for option, v := range rawbson.Elements(doc) {
		if v.Type == bson.TypeNull {
			continue
		}
		if err := s.set(string(option), v); err != nil {
			return nil, err
		}
	}
	switch {
	case rawbson.Lookup(doc, "locale").Type != bson.TypeString:
		return nil, mongoerr.New(codeMissingField, `a collation needs a locale, such as "en"`)
	case name == "simple":
		return nil, nil
	}
	if err := s.check(); err != nil {
		return nil, err
	}
	return &Collator{spec: s}, nil
}

// Spec returns the collation as MongoDB stores and lists it, with every option. It is nil for the simple one.
func (c *Collator) Spec() bson.Raw {
	if c == nil {
		return nil
	}
	doc, _ := bson.Marshal(c.spec) // its fields are all strings, flags and numbers
	return doc
}

func (s *spec) set(option string, v bson.RawValue) error {
	switch option {
	case "locale":
		return setText(&s.Locale, option, v)
	case "version":
		return setText(&s.Version, option, v)
	case "caseFirst":
		return setText(&s.CaseFirst, option, v, "off", "upper", "lower")
	case "alternate":
		return setText(&s.Alternate, option, v, "non-ignorable", "shifted")
	case "maxVariable":
		return setText(&s.MaxVariable, option, v, "punct", "space")
	case "caseLevel":
		return setFlag(&s.CaseLevel, option, v)
	case "numericOrdering":
		return setFlag(&s.NumericOrdering, option, v)
	case "normalization":
		return setFlag(&s.Normalization, option, v)
	case "backwards":
		return setFlag(&s.Backwards, option, v)
	case "strength":
		if !v.IsNumber() {
			return wrongType(option, "a number", v)
		}
		strength, _ := v.AsInt64OK()
		if strength < 1 || strength > 5 {
			return mongoerr.New(mongoerr.BadValue, "a collation's strength is 1 to 5, not %s", rawbson.Format(v))
		}
		s.Strength = int32(strength)
		return nil
	}
	return mongoerr.New(codeUnknownField, "a collation has no option %q", option)
}

func wrongType(option, wanted string, v bson.RawValue) error {
	return mongoerr.New(mongoerr.TypeMismatch, "a collation's %s is %s, not %s", option, wanted, v.Type)
}

func setText(field *string, option string, v bson.RawValue, choices ...string) error {
	text, ok := v.StringValueOK()
	if !ok {
		return wrongType(option, "a string", v)
	}
	if len(choices) > 0 && !slices.Contains(choices, text) {
		return mongoerr.New(mongoerr.BadValue, "a collation's %s is one of %q, not %q", option, choices, text)
	}
	*field = text
	return nil
}

func setFlag(field *bool, option string, v bson.RawValue) error {
	flag, ok := v.BooleanOK()
	if !ok {
		return wrongType(option, "true or false", v)
	}
	*field = flag
	return nil
}

func (s *spec) check() error {
	if err := checkLocale(s.Locale); err != nil {
		return err
	}
	switch {
	case s.Version != icuVersion:
		return mongoerr.New(codeIncompatibleVersion, "a collation's version must be %q, or left out", icuVersion)
	case s.Backwards && s.Strength == 1:
		return mongoerr.New(mongoerr.BadValue, "backwards orders accents, which a collation of strength 1 ignores")
	case s.CaseFirst != "off" && s.Strength <= 2 && !s.CaseLevel:
		return mongoerr.New(mongoerr.BadValue,
			"caseFirst orders cases, so it needs caseLevel or a strength of at least 3")
	case s.Alternate == "shifted" && s.MaxVariable == "space":
		return mongoerr.Unsupported(`a collation with alternate "shifted" and maxVariable "space"`)
	}
	return nil
}
