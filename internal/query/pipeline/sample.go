package pipeline

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A sampleStage is $sample. It gives each document a random number, and keeps those with the lowest.
//
// When it is split, the shards send {draw: the number, doc: the document} in the order of the numbers. The lowest
// of all shards are then a fair sample, however the documents are spread.
type sampleStage struct {
	written
	size   int64
	random func() float64 // seeds each run; nil for a fixed seed

	sendsDraws bool // this is the shards' part
	takesDraws bool // this is the merger's part
}

func (c compiler) sample(operand bson.RawValue) ([]stage, error) {
	options, err := c.options(operand, 28748, "size")
	n, isNumber := number.Of(options["size"])
	size, fits := n.Truncated()
	switch {
	case err != nil:
		return nil, err
	case value.IsMissing(options["size"]):
		return nil, mongoerr.New(28749, "$sample needs a size")
	case !isNumber:
		return nil, mongoerr.New(28746, "the size of $sample must be a number, not %s", options["size"].Type)
	case !fits && n.Sign() > 0:
		size = math.MaxInt64
	case !fits || size < 0:
		return nil, mongoerr.New(28747, "the size of $sample cannot be negative")
	}
	return []stage{&sampleStage{written: c.written(operand), size: size, random: c.env.Random}}, nil
}

func (s *sampleStage) spec() bson.Raw {
	if s.takesDraws {
		return limitStage(s.size).spec()
	}
	return s.raw
}

func (s *sampleStage) reads(wanted fieldSet) fieldSet {
	if s.takesDraws || s.sendsDraws {
		return allFields
	}
	return wanted
}

func (s *sampleStage) divide() (shards, merger []stage, order *sorting.Sort) {
	early, late := *s, *s
	early.sendsDraws, late.takesDraws = true, true
	byDraw, _ := sorting.Compile(single("draw", value.Int32(1)).Value, nil)
	return []stage{&early}, []stage{&late}, byDraw
}

func (s *sampleStage) open(in Source, run *execution, wanted fieldSet) Source {
	if s.size == 0 {
		return Documents(nil)
	}
	if s.takesDraws {
		return mapped(limitStage(s.size).open(in, run, wanted), func(pair bson.Raw) (bson.Raw, error) {
			return rawbson.Lookup(pair, "doc").Value, nil
		})
	}
	var seed uint64
	if s.random != nil {
		seed = math.Float64bits(s.random())
	}
	random := rand.New(rand.NewPCG(seed, seed))
	return Deferred(func() (Source, error) {
		ranked := ranking{keep: s.size}
		memory := budget{stage: "$sample"}
		var key []byte
		err := each(in, func(doc bson.Raw) error {
			key = binary.BigEndian.AppendUint64(key[:0], uint64(random.Int64()))
			return memory.hold(ranked.add(key, value.Document(doc)))
		})
		if s.sendsDraws {
			for i, entry := range ranked.sorted() {
				draw := value.Int64(int64(binary.BigEndian.Uint64(entry.key)))
				ranked.entries[i].value = documentOf(field{"draw", draw}, field{"doc", entry.value})
			}
		}
		return ranked.documents(), err
	})
}
