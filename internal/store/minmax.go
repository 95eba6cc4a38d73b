package store

import (
	"bytes"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeBoundMisfit mongoerr.Code = 51174
	codeEmptyBounds mongoerr.Code = 51175
)

// between confines a hinted plan to a find's min and max, which are whole keys of the index in its own order.
// The filter then narrows nothing, and is only checked against each document.
func (p *plan) between(q *Query) (err error) {
	if p.index == nil {
		return mongoerr.New(mongoerr.NoQueryExecutionPlans, "min and max need an index, so they cannot follow the natural order")
	}
	p.to = aboveAll
	if q.Min != nil {
		if p.from, err = p.index.keyFrom(q.Min); err != nil {
			return err
		}
	}
	if q.Max != nil {
		if p.to, err = p.index.keyFrom(q.Max); err != nil {
			return err
		}
	}
	if bytes.Compare(p.from, p.to) >= 0 {
		return mongoerr.New(codeEmptyBounds, "min must come before max in the order of the index %s", p.index.spec.Name)
	}
	return nil
}

// keyFrom encodes a bound, in which a hashed field holds its hash.
func (ix *index) keyFrom(bound bson.Raw) (key []byte, err error) {
	n := 0
	fits := true
	for name, v := range rawbson.Elements(bound) {
		if fits = n < len(ix.fields) && ix.fields[n].path == string(name); !fits {
			break
		}
		f := ix.fields[n]
		f.hashed = false
		key = f.appendValue(key, v)
		n++
	}
	if !fits || n < len(ix.fields) {
		return nil, mongoerr.New(codeBoundMisfit, "min and max must name each field of the index %s, in order", ix.spec.Name)
	}
	return key, nil
}
