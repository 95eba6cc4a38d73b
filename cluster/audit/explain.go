package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/release"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// An explanation is the words of a finding. It holds no value from the application.
type explanation struct {
	problem, cure string
	lacks         []string
	code          mongoerr.Code
}

func listed(fields []string) string { return english.WordSeries(fields, "and") }

func pathsOf(key shardkey.Pattern) (paths []string) {
	for _, field := range key.Fields() {
		paths = append(paths, field.Path)
	}
	return paths
}

func messageOf(err error) string {
	if e, ok := errors.AsType[*mongoerr.Error](err); ok {
		return e.Message
	}
	return err.Error()
}

func explainFailure(kind Kind, s *subject, err error, version *release.Release) explanation {
	e := explanation{code: mongoerr.CodeOf(err)}
	fields := listed(pathsOf(s.key))
	switch kind {
	case UniqueIndex:
		e.problem = fmt.Sprintf("Each shard sees only its own documents, so MongoDB refuses a unique index "+
			"that has a collation or does not begin with the shard key %s.", s.key)
		e.cure = "Claim the value first, as the _id of a collection of its own, or shard on it."
		if fields != "_id" { // under which everything is unique
			e.cure += fmt.Sprintf(" If it need only be unique for each %s, begin the index with that.", fields)
		}
	case WriteWithoutKey:
		e.lacks = s.forecast.Lacks
		e.problem = fmt.Sprintf("MongoDB %s refuses %s unless its filter has an equality on all of the shard key %s.",
			version.Name, writeName(s.Operation), s.key)
		if e.lacks != nil {
			fields = listed(e.lacks)
		}
		e.cure = fmt.Sprintf("Add %s to the filter.", fields)
		if s.Command == router.Aggregate {
			e.cure = "Leave out the option on, so that $merge matches on the shard key too."
		} else if !s.Upsert && s.Command != router.FindAndModify {
			e.cure = fmt.Sprintf("Add %s to the filter, or name the document by its _id.", fields)
		}
	case KeyChange:
		e.problem = "The write changes a document's shard key, and MongoDB refuses it: " + messageOf(err) + "."
		e.cure = fmt.Sprintf("Change one document in each command, with retryable writes on and %s in the filter. "+
			"If this is common, choose a key that does not change.", fields)
	case BadKeyValue:
		e.problem = "MongoDB refuses the document: " + messageOf(err) + "."
		e.cure = fmt.Sprintf("Store a single value in %s, or choose another key.", fields)
	default:
		e.problem = "MongoDB refuses it: " + messageOf(err) + "."
		e.cure = "Leave that collection unsharded, or do without this stage or command."
	}
	if s.Err == nil && s.Route.Kind != "" {
		e.problem += " It passed here only because so few documents lie on one shard."
	}
	return e
}

func writeName(op *router.Operation) string {
	switch {
	case op.Command == router.Aggregate:
		return "this $merge"
	case op.Upsert:
		return "this upsert"
	case op.Command == router.FindAndModify:
		return "findAndModify"
	}
	return "a single " + string(op.Command)
}

func explainCannotShard(err error) explanation {
	return explanation{
		problem: "The collection cannot have the key of its rule: " + messageOf(err) + ". It was left unsharded.",
		cure:    "Create it with other options, or mark it as unsharded in the cluster file.",
		code:    mongoerr.CodeOf(err),
	}
}

func explainScatter(s *subject) explanation {
	e := explanation{lacks: s.forecast.Lacks}
	leading := s.key.Fields()[0].Path
	e.problem = fmt.Sprintf("It goes to every shard, because the filter does not narrow the shard key %s.", s.key)
	switch {
	case !isGiven(s.Filter):
		e.cure = fmt.Sprintf("Filter on %s. "+
			"If it is meant to reach every document, as a test's clean-up is, accept the shape.", leading)
	case isGiven(s.Collation) && strings.Contains(s.shape, leading+": ?"):
		e.cure = fmt.Sprintf(`Compare %s under the collation {locale: "simple"}, as the shard key does.`, leading)
	default:
		e.cure = fmt.Sprintf("Add an equality on %s to the filter. If the caller cannot know it, "+
			"choose another key or accept the shape.", leading)
	}
	if s.forecast.NamesID && !slices.Contains(pathsOf(s.key), "_id") {
		e.problem += " It also relies on _id being unique across shards, which MongoDB does not enforce."
	}
	return e
}

func explainJoin(stageName, other string, key shardkey.Pattern, lacks []string) explanation {
	each := ", for each document that it joins"
	if stageName == "$unionWith" {
		each = ""
	}
	return explanation{
		problem: fmt.Sprintf("%s asks every shard of %s%s, because it does not match on the shard key %s.",
			stageName, other, each, key),
		cure:  fmt.Sprintf("Match on %s too, in the stage's pipeline, or keep %s unsharded.", key.Fields()[0].Path, other),
		lacks: lacks,
	}
}

func explainDuplicateID(s *subject) explanation {
	return explanation{
		problem: fmt.Sprintf("It writes an _id that a document has under another value of the shard key %s. "+
			"Each shard enforces _id alone, so once the two lie apart there is no duplicate key error, "+
			"and both are kept.", s.key),
		cure: "Shard the collection on _id, or make each _id from the shard key, so that a repeat meets the first.",
	}
}

func explainUpsertByID(s *subject) explanation {
	return explanation{
		problem: "It upserts by _id without the shard key. Each shard enforces _id alone, " +
			"so two of these at once can each insert the document, on different shards.",
		cure:  fmt.Sprintf("Add %s to the filter.", listed(s.forecast.Lacks)),
		lacks: s.forecast.Lacks,
	}
}

func explainUnsortedPage() explanation {
	return explanation{
		problem: "It picks documents by their place, with no sort. One server mostly keeps the order of insertion, " +
			"but several shards answer in any order, so pages repeat and miss documents.",
		cure: "Sort on fields that tell every document apart, such as a date and then _id.",
	}
}

func explainTransaction() explanation {
	return explanation{
		problem: "It writes under more than one value of a shard key, or in collections that are placed apart. " +
			"So it needs a two-phase commit across shards, which is slower and holds its documents for longer.",
		cure: "Keep what changes together under one key value of one collection, or accept the shape.",
	}
}
