package rawbson

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A reflector is the driver's encoder with two things added: maps come out sorted, and a value
// that contains itself is refused before it overflows the stack.
type reflector struct {
	registry   *bson.Registry
	encoder    *bson.Encoder // writes to out
	out        bytes.Buffer
	nesting    int // Go values now open
	containers int // Go values opened so far
}

// maxNesting allows for a few pointers at each level of the deepest document.
const maxNesting = 4 * MaxCommandDepth

// A registry is slow to make. BenchmarkInsertOne in package cluster shows the worth of reusing them.
var reflectors = sync.Pool{New: func() any {
	r, standards := &reflector{registry: bson.NewRegistry()}, bson.NewRegistry()
	for _, sample := range []any{struct{}{}, map[string]int{}, []int{}, new(int)} {
		t := reflect.TypeOf(sample)
		standard, _ := standards.LookupEncoder(t) // every registry has these four kinds
		r.registry.RegisterKindEncoder(t.Kind(), r.guard(standard))
	}
	r.encoder = bson.NewEncoder(bson.NewDocumentWriter(&r.out))
	r.encoder.SetRegistry(r.registry)
	return r
}}

func appendReflected(dst []byte, v any) (_ []byte, _ bson.Type, err error) {
	defer func() {
		if cause := recover(); cause != nil { // the driver calls the user's own marshalers
			err = mongoerr.New(mongoerr.BadValue, "cannot encode this %T as BSON: %v", v, cause)
		}
	}()
	r := reflectors.Get().(*reflector)
	r.containers = 0
	r.out.Reset()
	if err := r.encoder.Encode(struct{ V any }{v}); err != nil {
		if refusal, ok := errors.AsType[*mongoerr.Error](err); ok {
			return nil, 0, refusal
		}
		return nil, 0, mongoerr.New(mongoerr.BadValue, "cannot encode this %T as BSON: %v", v, err)
	}
	element := Body(r.out.Bytes())
	dst, t := append(dst, element[1+len("v\x00"):]...), bson.Type(element[0])
	reflectors.Put(r) // not after a failure, which leaves the encoder inside a document
	return dst, t, nil
}

func (r *reflector) guard(standard bson.ValueEncoder) bson.ValueEncoderFunc {
	return func(context bson.EncodeContext, w bson.ValueWriter, v reflect.Value) error {
		r.nesting++
		r.containers++
		defer func() { r.nesting-- }()
		switch {
		case r.nesting > maxNesting:
			return command.tooDeep()
		case r.containers > MaxSize:
			return stored.tooLarge()
		}
		unordered := mapEntries(v)
		if unordered < 2 {
			return standard.EncodeValue(context, w, v)
		}
		var out bytes.Buffer
		if err := standard.EncodeValue(context, bson.NewDocumentWriter(&out), v); err != nil {
			return err
		}
		sorted, err := sortLast(out.Bytes(), unordered)
		if err != nil {
			return err
		}
		copier, err := context.LookupEncoder(reflect.TypeFor[bson.Raw]())
		if err != nil {
			return err
		}
		return copier.EncodeValue(context, w, reflect.ValueOf(sorted))
	}
}

// mapEntries counts the fields that v takes from a map. In a struct, an inline map's come last.
func mapEntries(v reflect.Value) int {
	if v.Kind() == reflect.Map {
		return v.Len()
	}
	if v.Kind() != reflect.Struct {
		return 0
	}
	for i := range v.NumField() {
		if v.Field(i).Kind() != reflect.Map {
			continue
		}
		field := v.Type().Field(i)
		if field.IsExported() && slices.Contains(strings.Split(field.Tag.Get("bson"), ","), "inline") {
			return v.Field(i).Len()
		}
	}
	return 0
}

// sortLast returns doc with its last n fields in order of name.
func sortLast(doc bsoncore.Document, n int) (bson.Raw, error) {
	elements, err := doc.Elements()
	if err != nil {
		return nil, err
	}
	slices.SortFunc(elements[len(elements)-n:], func(a, b bsoncore.Element) int {
		return bytes.Compare(a.KeyBytes(), b.KeyBytes())
	})
	sorted := make([]byte, 4, len(doc))
	for _, element := range elements {
		sorted = append(sorted, element...)
	}
	return End(sorted, 0), nil
}
