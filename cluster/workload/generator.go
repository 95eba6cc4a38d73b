package workload

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/splitmix"
)

// A Generator makes one field's values. It holds no state, so it may be shared.
// A mistake in its arguments is reported by the [Workload] that uses it.
type Generator struct {
	write func(dst []byte, d *draw) ([]byte, bson.Type)
	needs []string // the earlier fields that it reads
	err   error
}

// A draw is all that a value may depend on.
type draw struct {
	seed     uint64 // the workload's
	position int64  // of the document, from 0
	millis   int64  // when it is inserted
	stream   uint64 // differs for each field of each document
	salt     uint64 // differs for each field, and is the same in every document
	siblings []byte // the elements written so far in the enclosing document
	source   rand.PCG
	rand     *rand.Rand
}

func newDraw(seed uint64) *draw {
	d := &draw{seed: seed}
	d.rand = rand.New(&d.source)
	return d
}

// follow switches to the random numbers of another stream.
func (d *draw) follow(stream uint64) {
	d.stream = stream
	d.source.Seed(stream, splitmix.Scramble(stream))
}

func digest(seed uint64, data []byte) uint64 {
	for _, b := range data {
		seed = splitmix.Scramble(seed ^ uint64(b))
	}
	return seed
}

func invalid(format string, args ...any) Generator {
	return Generator{err: mongoerr.New(mongoerr.BadValue, format, args...)}
}

func (g Generator) check() error {
	if g.err == nil && g.write == nil {
		return mongoerr.New(mongoerr.BadValue, "a Generator is unset; make one with a function such as Uniform")
	}
	return g.err
}

// compose returns a generator that inherits the needs and mistakes of its parts.
func compose(write func([]byte, *draw) ([]byte, bson.Type), parts ...Generator) Generator {
	g := Generator{write: write}
	for _, part := range parts {
		g.needs = append(g.needs, part.needs...)
		g.err = cmp.Or(g.err, part.check())
	}
	return g
}

// generatorOf takes a Generator as it is, and anything else as a constant.
func generatorOf(value any) Generator {
	if g, ok := value.(Generator); ok {
		return g
	}
	v, err := rawbson.ValueOf(value)
	if err != nil {
		return Generator{err: err}
	}
	return Generator{write: func(dst []byte, _ *draw) ([]byte, bson.Type) {
		return append(dst, v.Value...), v.Type
	}}
}

// appendElement writes the generator's next value under a name.
func (g Generator) appendElement(dst []byte, name string, d *draw) []byte {
	start := len(dst)
	dst, kind := g.write(bsoncore.AppendHeader(dst, 0, name), d)
	dst[start] = byte(kind)
	return dst
}

// A NamedValue is a field's name and the source of its values. [Field] makes one.
type NamedValue struct {
	name   string
	salt   uint64 // gives each field its own random numbers, so adding one changes no other
	values Generator
}

// Field names a [Generator], or a constant.
func Field(name string, value any) NamedValue {
	field := NamedValue{name: name, salt: digest(0, []byte(name)), values: generatorOf(value)}
	if name == "" || strings.ContainsRune(name, 0) {
		field.values = invalid("%q cannot be a field's name", name)
	}
	return field
}

// Object makes embedded documents.
func Object(fields ...NamedValue) Generator {
	fields = slices.Clone(fields)
	var names []string
	for _, field := range fields {
		if err := field.values.check(); err != nil {
			return Generator{err: input.Within("field "+field.name, err)}
		}
		if slices.Contains(names, field.name) {
			return invalid("there are two fields named %s", field.name)
		}
		for _, need := range field.values.needs {
			if !slices.Contains(names, need) {
				return invalid("field %s depends on %s, which must come before it in the same document", field.name, need)
			}
		}
		names = append(names, field.name)
	}
	return Generator{write: func(dst []byte, d *draw) ([]byte, bson.Type) {
		stream, salt, siblings := d.stream, d.salt, d.siblings
		start, dst := bsoncore.AppendDocumentStart(dst)
		for _, field := range fields {
			d.follow(splitmix.Scramble(stream ^ field.salt))
			d.salt, d.siblings = salt+field.salt, dst[start+4:]
			dst = field.values.appendElement(dst, field.name, d)
		}
		d.follow(splitmix.Scramble(stream))
		d.salt, d.siblings = salt, siblings
		return rawbson.End(dst, start), bson.TypeEmbeddedDocument
	}}
}

// Per draws once for each value of an earlier field, so that a customer keeps
// the same country in every order: Per("customer", Choice("DE", "FR")).
func Per(field string, values Generator) Generator {
	g := compose(func(dst []byte, d *draw) ([]byte, bson.Type) {
		stream := d.stream
		for rest := d.siblings; len(rest) > 0; {
			var element bsoncore.Element
			element, rest, _ = bsoncore.ReadElement(rest)
			if string(element.KeyBytes()) == field {
				d.follow(digest(d.seed^d.salt, element))
				break
			}
		}
		dst, kind := values.write(dst, d)
		d.follow(splitmix.Scramble(stream))
		return dst, kind
	}, values)
	g.needs = append(g.needs, field)
	return g
}
