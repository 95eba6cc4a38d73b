package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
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

func pathsOf(key shardkey.Pattern) []string { return slices.Collect(key.Paths()) }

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
		e.cure = "Shard on the unique field. Or drop the index, and first insert each value as the _id " +
			"of a separate collection, which refuses a repeat."
		if fields != "_id" { // under which everything is unique
			e.cure += fmt.Sprintf(" If the value need only be unique for each %s, begin the index with that.", fields)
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
	e := explanation{lacks: s.forecast.Lacks, cure: cureOfScatter(s)}
	e.problem = fmt.Sprintf("It goes to every shard, because the filter does not narrow the shard key %s.", s.key)
	if s.forecast.NamesID && !slices.Contains(pathsOf(s.key), "_id") {
		e.problem += " It also relies on _id being unique across shards, which MongoDB does not enforce."
	}
	return e
}

func cureOfScatter(s *subject) string {
	leading := s.key.Fields()[0].Path
	has := func(name string) bool { return !rawbson.Lookup(orEmpty(s.Filter), name).IsZero() }
	switch {
	case !isGiven(s.Filter):
		return fmt.Sprintf("If it is meant to reach every document, as a report or a test's clean-up is, "+
			"accept the shape. Otherwise filter on %s.", leading)
	case has(leading) && isGiven(s.Collation):
		return fmt.Sprintf(`Ask for exact values of %s under the collation {locale: "simple"}, `+
			"which the shard key uses.", leading)
	case has(leading) && s.key.HashedField() == 0:
		return fmt.Sprintf("Ask for exact values of %s, by an equality or a $in that is not empty. "+
			"A range or a pattern needs a key that does not hash it.", leading)
	case has(leading):
		return fmt.Sprintf("Narrow %s by an equality, a range or a $in that is not empty.", leading)
	case has("$or") && strings.Contains(s.shape, leading+": "):
		return fmt.Sprintf("Put an equality on %s in every branch of the $or, or beside it.", leading)
	case leading == "_id":
		return "Under this key, only a filter on _id avoids that. " +
			"If the operation is frequent, shard on a field that it filters on. If not, accept the shape."
	}
	return fmt.Sprintf("Add an equality on %s to the filter. If the caller cannot know it, "+
		"choose another key or accept the shape.", leading)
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
		problem: fmt.Sprintf("It repeats the _id of a document that has another value of the shard key %s. "+
			"Each shard checks only its own _ids, so once the two lie on different shards there is no "+
			"duplicate key error, and both are kept.", s.key),
		cure: "Shard the collection on _id. Or include the shard key's value in each _id, " +
			"so that equal _ids always go to the same shard.",
	}
}

func explainUpsertByID(s *subject) explanation {
	return explanation{
		problem: "It upserts by _id without the shard key. Each shard checks only its own _ids, " +
			"so two of these at once can each insert the document, on different shards.",
		cure:  fmt.Sprintf("Add %s to the filter.", listed(s.forecast.Lacks)),
		lacks: s.forecast.Lacks,
	}
}

func explainUnsortedPage() explanation {
	return explanation{
		problem: "It picks documents by their position, with no sort. One server mostly keeps the order of insertion, " +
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
