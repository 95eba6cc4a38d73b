package pipeline

import (
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const codeOutOperand mongoerr.Code = 16990

// target reads a collection's name, or {db, coll}.
func (c compiler) target(v bson.RawValue) (Namespace, error) {
	if v.Type == bson.TypeString {
		v = single("coll", v)
	}
	options, err := c.options(v, codeUnknownOption, "db", "coll", "timeseries")
	db, dbIsText := options["db"].StringValueOK()
	name, nameIsText := options["coll"].StringValueOK()
	switch {
	case err != nil:
		return Namespace{}, err
	case !value.IsMissing(options["timeseries"]):
		return Namespace{}, mongoerr.Unsupported("writing to a time series collection")
	case !dbIsText && !value.IsMissing(options["db"]) || !nameIsText && !value.IsMissing(options["coll"]):
		return Namespace{}, mongoerr.New(mongoerr.TypeMismatch, "the db and coll of %s must be strings", c.name)
	case c.name == "$merge" && name == "":
		return Namespace{}, mongoerr.New(5786801, "the into of $merge needs a coll")
	case strings.HasPrefix(name, "system."):
		return Namespace{}, mongoerr.New(specialCollectionCodes[c.name], "%s cannot write to %s", c.name, name)
	case db == "admin" || db == "config" || db == "local":
		return Namespace{}, mongoerr.New(internalDatabaseCodes[c.name],
			"%s cannot write to the %s database", c.name, db)
	case strings.ContainsAny(db, "/\\. \"$\x00"):
		return Namespace{}, mongoerr.New(mongoerr.InvalidNamespace, "%s cannot use %q as a database's name", c.name, db)
	}
	return Namespace{DB: db, Collection: name}, c.checkCollection(name)
}

var (
	specialCollectionCodes = map[string]mongoerr.Code{"$merge": 31319, "$out": 17385}
	internalDatabaseCodes  = map[string]mongoerr.Code{"$merge": 31320, "$out": 31321}
)

// An outStage is $out.
type outStage struct {
	written
	into Namespace
}

func (c compiler) out(operand bson.RawValue) ([]stage, error) {
	if operand.Type != bson.TypeString && !value.IsDocument(operand) {
		return nil, mongoerr.New(codeOutOperand, "$out takes a collection's name, or a document with db and coll")
	}
	into, err := c.target(operand)
	if options, ok := operand.DocumentOK(); ok && mongoerr.CodeOf(err) != codeUnknownOption {
		if value.IsMissing(rawbson.Lookup(options, "db")) || value.IsMissing(rawbson.Lookup(options, "coll")) {
			return nil, mongoerr.New(codeMissingOption, "$out needs both db and coll")
		}
	}
	return []stage{&outStage{written: c.written(operand), into: into}}, err
}

func (s *outStage) reads(fieldSet) fieldSet { return allFields }

func (s *outStage) open(in Source, run *execution, _ fieldSet) Source {
	return Deferred(func() (Source, error) {
		output, err := run.Output(s.into)
		if err != nil {
			return nil, err
		}
		memory := budget{stage: "$out"}
		docs, err := ReadAll(mapped(in, func(doc bson.Raw) (bson.Raw, error) {
			return doc, memory.hold(len(doc) + itemOverhead)
		}))
		if err != nil {
			return nil, err
		}
		return Documents(nil), output.Overwrite(docs)
	})
}
