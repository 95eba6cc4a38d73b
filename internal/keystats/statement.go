package keystats

import (
	"cmp"
	"fmt"
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// A Statement is a read, an update or a delete that stands for Weight of them, with its filter compiled.
type Statement struct {
	router.Operation
	Compiled *match.Filter
	Weight   float64
}

// NewStatement returns an error if the operation cannot be routed under any key.
func NewStatement(op router.Operation, weight float64) (Statement, error) {
	if !(weight >= 0) || math.IsInf(weight, 0) {
		return Statement{}, mongoerr.New(mongoerr.BadValue, "a weight must be finite and not negative, and %g is not",
			weight)
	}
	for _, doc := range append([]bson.Raw{op.Update, op.Collation, op.Let}, op.Pipeline...) {
		if _, err := rawbson.FromCommand(doc); err != nil {
			return Statement{}, err
		}
	}
	env, err := environment(op)
	if err != nil {
		return Statement{}, err
	}
	op.Command = cmp.Or(op.Command, router.Find)
	filter, err := match.CompileForRouting(op.Filter, env)
	return Statement{op, filter, weight}, err
}

func environment(op router.Operation) (env *expr.Env, err error) {
	env = &expr.Env{}
	if op.Collation != nil {
		if env.Collator, err = collation.Parse(op.Collation); err != nil {
			return nil, err
		}
	}
	if op.Let == nil {
		return env, nil
	}
	return env.Let(op.Let)
}

// AtLine places NewStatement's error in a file of queries, unless the line is 0.
func AtLine(line int, err error) error {
	if line == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", line, err)
}

// LeftOut tells the user of the queries that NewStatement refused, beside so many that it took.
func LeftOut(refusals []error, taken int) string {
	return fmt.Sprintf("%d of the %d queries could not be routed, and are left out. The first: %v.",
		len(refusals), len(refusals)+taken, refusals[0])
}
