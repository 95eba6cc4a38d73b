package pipeline

import (
	"bytes"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const codeRedactVerdict mongoerr.Code = 17053

// A redactStage is $redact: it asks of a document, and then of each one inside it, whether to keep it.
type redactStage struct {
	written
	operand  bson.RawValue
	compiler compiler
	verdict  expression
}

func (c compiler) redact(operand bson.RawValue) ([]stage, error) {
	c.env = c.env.With("KEEP", value.String("keep"))
	c.env = c.env.With("PRUNE", value.String("prune"))
	c.env = c.env.With("DESCEND", value.String("descend"))
	verdict, err := c.expression(operand)
	return []stage{&redactStage{written: c.written(operand), operand: operand, compiler: c, verdict: verdict}}, err
}

func (s *redactStage) reads(fieldSet) fieldSet { return allFields }

func (s *redactStage) open(in Source, _ *execution, _ fieldSet) Source {
	// Only here does $$ROOT differ from the document that paths are read in. It is made a constant for each root.
	usesRoot := bytes.Contains(s.operand.Value, []byte("$$ROOT"))
	return mapped(in, func(doc bson.Raw) (_ bson.Raw, err error) {
		verdict := s.verdict
		if usesRoot {
			c := s.compiler
			c.env = c.env.With("ROOT", value.Document(doc))
			if verdict, err = c.expression(s.operand); err != nil {
				return nil, err
			}
		}
		kept, err := redacted(value.Document(doc), verdict)
		return kept.Value, err
	})
}

// redacted returns what is left of a value, which is missing if it was pruned.
func redacted(v bson.RawValue, verdict expression) (bson.RawValue, error) {
	if value.IsDocument(v) {
		answer, err := verdict(v.Value)
		switch word, _ := answer.StringValueOK(); {
		case err != nil || word == "prune":
			return value.Missing, err
		case word == "keep":
			return v, nil
		case word != "descend":
			return value.Missing, mongoerr.New(codeRedactVerdict,
				"$redact must give $$KEEP, $$PRUNE or $$DESCEND, not %s", describe(answer))
		}
	} else if !value.IsArray(v) {
		return v, nil
	}
	var fields []field
	var elements list
	for name, part := range rawbson.Elements(v.Value) {
		kept, err := redacted(part, verdict)
		switch {
		case err != nil:
			return value.Missing, err
		case value.IsArray(v):
			elements.add(kept)
		default:
			fields = append(fields, field{value.View(name), kept})
		}
	}
	if value.IsArray(v) {
		return elements.array(), nil
	}
	return documentOf(fields...), nil
}
