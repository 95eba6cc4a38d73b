package workload

import (
	"cmp"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// A Kind is what an operation does, as far as routing is concerned.
type Kind string

// Every read is a Find, whichever command made it.
const (
	Insert Kind = "insert"
	Find   Kind = "find"
	Update Kind = "update"
	Delete Kind = "delete"
)

// An Operation is one statement that an application sends.
type Operation struct {
	Kind Kind
	// Command is the command that carried it: find, aggregate, count, distinct,
	// insert, update, delete or findAndModify.
	Command string
	// Namespace is "shop.orders". It is "orders" if the source names no
	// database, and empty if it names no collection either.
	Namespace string

	Document  bson.Raw   // an insert's; nil if a log left it out
	Filter    bson.Raw   // nil only for an insert; an aggregation's leading $match stages
	Update    bson.Raw   // operators or a replacement; nil if Pipeline makes the change
	Pipeline  []bson.Raw // the stages of an aggregation or of an update, where known
	Sort      bson.Raw   // nil if none
	Collation bson.Raw   // nil if none is given, so that the collection's default applies
	Let       bson.Raw   // the variables that the filter may use; nil if none
	Skip      int64      // of a find; 0 if none
	Limit     int64      // of a read; 0 if none
	Multi     bool       // an update or delete of every match
	Upsert    bool
	// Placeholders says that the record did not give the filter's values, so they are made up.
	Placeholders bool

	Weight float64       // how many operations this one stands for
	At     time.Duration // when a generated operation is due, from the start of the run
	Line   int           // where in its file a read operation starts
}

// ForCluster returns a read, an update or a delete in the form that [cluster.Collection.Route] takes.
// defaultCollation is the collection's, or nil.
func (o Operation) ForCluster(defaultCollation bson.Raw) cluster.Operation {
	op := cluster.Operation{
		Command: router.Command(cmp.Or(o.Command, string(o.Kind), string(Find))),
		Filter:  o.Filter, Update: o.Update, Pipeline: o.Pipeline, Sort: o.Sort, Skip: o.Skip, Limit: o.Limit,
		Multi: o.Multi, Upsert: o.Upsert, Collation: o.Collation, Let: o.Let,
	}
	if op.Collation == nil {
		op.Collation = defaultCollation
	}
	return op
}

// String gives the operation on one line, such as `find {origin: "ORD"}`.
func (o Operation) String() string {
	text := o.Command
	for _, doc := range []bson.Raw{o.Document, o.Filter, o.Update} {
		if doc != nil {
			text += " " + rawbson.FormatDocument(doc)
		}
	}
	if o.Weight != 1 {
		text += fmt.Sprintf(" ×%g", o.Weight)
	}
	return text
}
