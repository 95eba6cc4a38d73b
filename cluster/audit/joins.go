package audit

import (
	"cmp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// anyValue stands for what a join takes from each document.
const anyValue = "value"

// judgeStages judges the stages that reach another collection. It reads the pipeline, and not what the joins
// did, since a test's pipeline may have had no document to join. variables are those of the joins around it.
func (a *Audit) judgeStages(s *subject, database string, stages []bson.Raw, variables []string) {
	for _, doc := range stages {
		st := stageOf(doc)
		if st.name == "$facet" {
			for _, facet := range rawbson.Elements(st.options()) {
				a.judgeStages(s, database, documentsOf(facet), variables)
			}
		}
		if st.collection() == "" {
			continue
		}
		inScope := variables
		if let, ok := rawbson.Lookup(st.options(), "let").DocumentOK(); ok {
			inScope = slices.Concat(variables, rawbson.Names(let))
		}
		inner := documentsOf(rawbson.Lookup(st.options(), "pipeline"))
		other := cluster.Namespace(cmp.Or(st.text("db"), database) + "." + st.collection())
		a.judgeJoin(s, st, other, inner, inScope)
		a.judgeStages(s, database, inner, inScope)
	}
}

func (a *Audit) judgeJoin(s *subject, st stage, other cluster.Namespace, inner []bson.Raw, variables []string) {
	key := a.keys.of(other)
	if key.IsZero() {
		return
	}
	if err := a.d.Release.CheckStageOnSharded(st.name, other); err != nil {
		a.fail(s, err)
		return
	}
	if field := cmp.Or(st.text("foreignField"), st.text("connectToField")); field != "" {
		equality := rawbson.Object{}.Object("$match", rawbson.Object{}.Text(field, anyValue)).Raw()
		inner = slices.Concat([]bson.Raw{equality}, inner)
	}
	if restriction, ok := rawbson.Lookup(st.options(), "restrictSearchWithMatch").DocumentOK(); ok {
		inner = append(inner, rawbson.Object{}.Document("$match", restriction).Raw())
	}
	var let rawbson.Object
	for _, name := range slices.Concat(variables, rawbson.Names(orEmpty(s.Let))) {
		let = let.Text(name, anyValue)
	}
	query := &router.Operation{
		Namespace: other, Command: router.Aggregate, Pipeline: inner, Let: let.Raw(), Collation: s.Collation,
	}
	forecast, err := a.router.Forecast(query, a.keys.table(key))
	if err == nil && forecast.Kind == router.ScatterGather {
		_, name := a.keys.names(other)
		s.find(JoinAcrossShards, func() explanation { return explainJoin(st.name, name, key, forecast.Lacks) })
	}
}

func orEmpty(doc bson.Raw) bson.Raw {
	if doc == nil {
		return emptyDocument
	}
	return doc
}
