package definition

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/release"
)

// A Validation is a filter that written documents must match. Each part is zero until it is given.
type Validation struct {
	validator     bson.Raw
	level, action string

	env      expr.Env
	compiled *match.Filter
}

func readValidation(f *fields.Reader) Validation {
	oneOf := func(name string, words ...string) string {
		word := f.Text(name)
		if word != "" && !slices.Contains(words, word) {
			f.Failf(mongoerr.BadValue, "%s is one of %q, not %q", name, words, word)
		}
		return word
	}
	return Validation{
		validator: bytes.Clone(f.Document("validator")),
		level:     oneOf("validationLevel", "strict", "moderate", "off"),
		action:    oneOf("validationAction", "error", "warn"),
	}
}

func (v Validation) isGiven() bool { return v.validator != nil || v.level != "" || v.action != "" }

func (v Validation) mentions(word string) bool { return bytes.Contains(v.validator, []byte(word)) }

func (v *Validation) compile(collator *collation.Collator, r *release.Release) (err error) {
	v.compiled = nil
	if v.validator == nil || len(rawbson.Body(v.validator)) == 0 {
		v.validator = nil
		return nil
	}
	if v.mentions("$rand\x00") || v.mentions("$sampleRate\x00") {
		return mongoerr.Unsupported("a validator that draws random numbers")
	}
	v.env = expr.Env{Collator: collator, Version: r.Major}
	v.compiled, err = match.Compile(v.validator, new(v.env))
	if errors.Is(err, mongoerr.CommandNotSupported) && (v.mentions("$where\x00") || v.mentions("$text\x00")) {
		return mongoerr.New(mongoerr.BadValue, "a validator cannot use $where or $text")
	}
	return err
}

// changedBy returns the validation as collMod leaves it, which writes the defaults down.
func (v Validation) changedBy(change Validation) Validation {
	if change.validator != nil {
		v.validator = change.validator
	}
	v.level = cmp.Or(change.level, v.level, "strict")
	v.action = cmp.Or(change.action, v.action, "error")
	return v
}

func (v Validation) appendTo(doc rawbson.Object) rawbson.Object {
	if v.validator != nil {
		doc = doc.Document("validator", v.validator)
	}
	if v.level != "" {
		doc = doc.Text("validationLevel", v.level)
	}
	if v.action != "" {
		doc = doc.Text("validationAction", v.action)
	}
	return doc
}

// A Check refuses a document that is about to be written. Before is nil for an insert. It is safe for concurrent use.
type Check func(before, after bson.Raw) error

// Run applies a check, which may be nil.
func (c Check) Run(before, after bson.Raw) error {
	if c == nil {
		return nil
	}
	return c(before, after)
}

// Check returns the check for an operation at this time, or nil if no document can be refused.
func (v *Validation) Check(now time.Time) Check {
	if v.compiled == nil || v.level == "off" || v.action == "warn" {
		return nil
	}
	filter, spareInvalid := v.compiled, v.level == "moderate"
	if v.mentions("$$NOW") { // which is folded into the filter
		env := v.env
		env.Now = now
		if current, err := match.Compile(v.validator, &env); err == nil {
			filter = current
		}
	}
	passes := func(doc bson.Raw) bool {
		matches, err := filter.Matches(doc)
		return matches && err == nil
	}
	return func(before, after bson.Raw) error {
		if passes(after) || spareInvalid && before != nil && !passes(before) {
			return nil
		}
		return invalidDocument(after, filter.Raw())
	}
}

func invalidDocument(doc, validator bson.Raw) error {
	details := rawbson.Object{}.Document("specifiedAs", validator)
	info := rawbson.Object{}.Value("failingDocumentId", rawbson.Lookup(doc, "_id")).Object("details", details)
	return &mongoerr.Error{
		Code:    mongoerr.DocumentValidationFailure,
		Message: "Document failed validation", // a fixed form, which applications look for
		Details: rawbson.Object{}.Object("errInfo", info).Raw(),
	}
}
