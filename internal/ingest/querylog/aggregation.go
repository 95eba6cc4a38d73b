package querylog

import (
	"cmp"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// sourceStages read no documents of the collection that their aggregation names.
var sourceStages = []string{
	"$collStats", "$indexStats", "$planCacheStats", "$changeStream", "$mergeCursors", "$documents",
}

// aggregation returns an aggregation's read of its own collection, and then its stages' reads of others.
func aggregation(op Operation, command bson.Raw) (_ []Operation, err error) {
	if op.Pipeline, err = documentsField(command, "pipeline"); err != nil {
		return nil, err
	}
	if err := op.readFilter(command, ""); err != nil {
		return nil, err
	}
	return pipelineOperations(op, op.Pipeline, nil, nil), nil
}

// pipelineOperations reads the stages of op. conditions hold before them, and variables are those of enclosing joins.
func pipelineOperations(op Operation, stages, conditions []bson.Raw, variables []string) (ops []Operation) {
	if len(stages) == 0 || !slices.Contains(sourceStages, input.FirstName(stages[0])) {
		op.Filter = allOf(slices.Concat(conditions, leadingFilters(stages)))
		if len(variables) > 0 {
			unbound := unbind(op.Filter, variables)
			op.Placeholders = op.Placeholders || !slices.Equal(unbound, op.Filter)
			op.Filter = unbound
		}
		ops = append(ops, op)
	}
	return append(ops, joins(op, stages, variables)...)
}

// leadingFilters returns the filters that decide an aggregation's route. MongoDB moves a $match ahead of a $sort.
func leadingFilters(stages []bson.Raw) (filters []bson.Raw) {
	for _, stage := range stages {
		var filter bson.Raw
		switch name := input.FirstName(stage); name {
		case "$match":
			filter = input.Document(stage, name)
		case "$geoNear":
			filter = input.Document(input.Document(stage, name), "query")
		case "$sort":
		default:
			return filters
		}
		if filter != nil {
			filters = append(filters, filter)
		}
	}
	return filters
}

func allOf(filters []bson.Raw) bson.Raw {
	switch len(filters) {
	case 0:
		return emptyDocument
	case 1:
		return filters[0]
	}
	return mustEncode(bson.D{{Key: "$and", Value: filters}})
}

// joins returns the queries that stages make on collections that they name.
func joins(outer Operation, stages []bson.Raw, variables []string) (ops []Operation) {
	for _, stage := range stages {
		name := input.FirstName(stage)
		spec := input.Document(stage, name)
		inner, _ := documentsField(spec, "pipeline") // it is optional
		switch name {
		case "$facet":
			for _, facet := range rawbson.Names(spec) {
				inner, _ = documentsField(spec, facet)
				ops = append(ops, joins(outer, inner, variables)...)
			}
		case "$unionWith":
			op := joinOf(outer, cmp.Or(input.String(stage, name), input.String(spec, "coll")), "")
			ops = append(ops, pipelineOperations(op, inner, nil, variables)...)
		case "$lookup", "$graphLookup":
			var conditions []bson.Raw
			from := input.Document(spec, "from") // or a collection's name alone
			collection := cmp.Or(input.String(spec, "from"), input.String(from, "coll"))
			op := joinOf(outer, collection, input.String(from, "db"))
			field := cmp.Or(input.String(spec, "foreignField"), input.String(spec, "connectToField"))
			if field != "" && !strings.ContainsRune(field, 0) {
				op.Placeholders = true
				conditions = append(conditions, mustEncode(bson.M{field: bson.M{"$eq": unknown}}))
			}
			if restriction := input.Document(spec, "restrictSearchWithMatch"); restriction != nil {
				conditions = append(conditions, restriction)
			}
			inScope := slices.Concat(variables, rawbson.Names(input.Document(spec, "let")))
			ops = append(ops, pipelineOperations(op, inner, conditions, inScope)...)
		}
	}
	return ops
}

// joinOf starts a join's query, which takes its database, collation and variables from its aggregation.
func joinOf(outer Operation, collection, database string) Operation {
	if outerDatabase, _, named := strings.Cut(outer.Namespace, "."); named {
		database = cmp.Or(database, outerDatabase)
	}
	return Operation{
		Kind: Find, Command: "aggregate", Namespace: namespaceOf(database, collection),
		Collation: outer.Collation, Let: outer.Let, Weight: outer.Weight, isJoin: true,
	}
}

// unbind makes placeholders of the variables in a filter, which take a value from each joined document.
func unbind(filter bson.Raw, variables []string) bson.Raw {
	return rewrite(filter, func(_ string, value bson.RawValue) any {
		text, _ := value.StringValueOK()
		reference, isVariable := strings.CutPrefix(text, "$$")
		if name, _, _ := strings.Cut(reference, "."); isVariable && slices.Contains(variables, name) {
			return unknown
		}
		return value
	})
}
