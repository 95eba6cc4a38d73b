// Package querylog reads an application's operations from the records that MongoDB keeps of them,
// and from the lists that people type.
//
// Text is cut into entries, each a document. An entry is told by its fields to be a log line, a profiler
// entry, a sampled query, a $queryStats shape, a command or a filter, or an envelope around one of them.
// Each becomes the statements that the application sent, once each, whatever the server made of them.
// A server's record is read as far as it can be, and what is lost is counted. A typed list must be right.
package querylog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/dump"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/reservoir"
)

// A Capture is the operations that a source records, or a uniform sample of them.
// workload.Capture describes the fields.
type Capture struct {
	Operations        []Operation
	Total, Unreadable int64
	Namespaces        []string
	Notes, Doubts     []string
}

// Read reads a capture of any kind, or all the files of a zip or tar file as one.
func Read(ctx context.Context, s input.Source, o input.Options) (*Capture, error) {
	content, err := s.Open(ctx, o.Progress)
	if err != nil {
		return nil, err
	}
	r := NewReader(o)
	if input.IsBundle(content) {
		err = s.EachMember(content, func(_ string, member input.Source) error {
			content, err := member.Open(ctx, nil)
			if err != nil {
				return err
			}
			return r.readContent(content)
		})
	} else {
		err = r.readContent(content)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return r.Finish()
}

// A Reader gathers the operations of entries, one after another.
type Reader struct {
	collection string
	sample     reservoir.Sampler[Operation]
	namespaces map[string]bool // that operations name; true unless only a join does
	database   string          // that a typed list last switched to
	fromServer bool            // a server wrote the entries, so none is a bare filter

	echoes  echoes
	keyless keylessWrites

	unreadable int64 // entries on the collection, or on an unknown one
	unlogged   int64 // of those, the writes whose statements a router left out
	notes      []string
}

// NewReader returns a reader that has seen nothing.
func NewReader(o input.Options) *Reader {
	return &Reader{
		collection: o.Collection,
		namespaces: map[string]bool{},
		sample: reservoir.Sampler[Operation]{
			MaxCount: int64(o.MaxCount), MaxBytes: o.MaxBytes, Size: Operation.size,
			Detach: func(op Operation) Operation { return op },
		},
	}
}

// Add reads one entry, which must be valid BSON.
func (r *Reader) Add(entry bson.Raw) error {
	ops, err := r.operations(entry)
	r.keep(ops, 0)
	return err
}

// note adds a sentence for the user, once.
func (r *Reader) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}

// isWanted allows for either name to lack the database.
func (r *Reader) isWanted(namespace string) bool {
	if dump.IsInternal(namespace) {
		return false
	}
	return r.collection == "" || namespace == "" ||
		dump.Names(r.collection, namespace) || dump.Names(namespace, r.collection)
}

// keep passes the operations of an entry on to the sample, if they are wanted.
func (r *Reader) keep(ops []Operation, line int) {
	const mostNamespaces = 10_000
	for _, op := range ops {
		if op.Weight == 0 || dump.IsInternal(op.Namespace) {
			continue
		}
		if op.Namespace != "" && len(r.namespaces) < mostNamespaces {
			r.namespaces[op.Namespace] = r.namespaces[op.Namespace] || !op.isJoin
		}
		if !r.isWanted(op.Namespace) {
			continue
		}
		op = op.detached()
		op.Line = line
		r.sample.Add(r.keyless.pair(op))
	}
}

// lose counts an entry of a server's record that cannot be read.
func (r *Reader) lose(namespace string, cause error) {
	if !r.isWanted(namespace) {
		return
	}
	r.unreadable++
	if errors.Is(cause, errUnlogged) {
		r.unlogged++
	}
}

// Finish returns what was read. It fails if that is nothing.
func (r *Reader) Finish() (*Capture, error) {
	r.sample.Add(r.keyless.unpaired())
	c := &Capture{Operations: r.sample.Finish(), Total: r.sample.Count, Unreadable: r.unreadable}
	for i := range c.Operations {
		c.Operations[i].Weight *= float64(c.Total) / float64(len(c.Operations))
	}
	if sampled := len(c.Operations); int64(sampled) < c.Total {
		r.note("There are %s. An even sample of %d stands for them.", prose.Count(c.Total, "operation"), sampled)
	}
	r.settleJoins(c)
	c.Namespaces = slices.Sorted(maps.Keys(r.namespaces))
	if c.Total == 0 {
		return nil, r.whyEmpty(c.Namespaces)
	}
	r.reportLosses(c)
	c.Notes = r.notes
	return c, nil
}

// settleJoins drops, if no collection was chosen, those that only joins name: the file is about the others.
func (r *Reader) settleJoins(c *Capture) {
	if r.collection == "" {
		before := len(c.Operations)
		c.Operations = slices.DeleteFunc(c.Operations, func(op Operation) bool {
			return op.isJoin && !r.namespaces[op.Namespace]
		})
		maps.DeleteFunc(r.namespaces, func(_ string, direct bool) bool { return !direct })
		if dropped := before - len(c.Operations); dropped > 0 {
			c.Total -= int64(dropped)
			r.note("Joins into other collections are left out. If the documents are from one of those, name it.")
		}
	}
	if slices.ContainsFunc(c.Operations, func(op Operation) bool { return op.isJoin }) {
		r.note("Each $lookup, $graphLookup or $unionWith into the collection counts as one query, " +
			"though a lookup makes one for each document that it joins.")
	}
}

const fullerCapture = "capture them with the profiler, with configureQueryAnalyzer, or from a shard's log"

func (r *Reader) reportLosses(c *Capture) {
	if r.unlogged > 0 {
		c.Doubts = append(c.Doubts, fmt.Sprintf("The log lacks the filters of %s: mongos does not log the statements "+
			"that drivers such as Go's and Python's send as a sequence; %s.",
			prose.Count(r.unlogged, "write"), fullerCapture))
	}
	others := r.unreadable - r.unlogged
	if others == 0 {
		return
	}
	loss := fmt.Sprintf("Entries left out as unreadable (malformed, redacted or cut short): %d, beside %s.",
		others, prose.Count(c.Total, "operation"))
	// What is lost may be a kind of query of its own, such as the long ones. A few do not change a verdict.
	const few, smallShare = 10, 0.2
	if others > few && prose.Ratio(others, others+c.Total) > smallShare {
		c.Doubts = append(c.Doubts, loss)
	} else {
		r.note("%s", loss)
	}
}

func (r *Reader) whyEmpty(namespaces []string) error {
	switch {
	case r.unlogged > 0:
		return mongoerr.New(mongoerr.BadValue,
			"the log has only writes, and mongos left out their statements; %s", fullerCapture)
	case r.unreadable > 0:
		return mongoerr.New(mongoerr.BadValue, "all %d operations are malformed, redacted or cut short; "+
			"capture them with the profiler or configureQueryAnalyzer", r.unreadable)
	case len(namespaces) > 0:
		return mongoerr.New(mongoerr.NamespaceNotFound, "there are no operations on %s, only on %s",
			r.collection, strings.Join(namespaces[:min(20, len(namespaces))], ", "))
	}
	return mongoerr.New(mongoerr.BadValue,
		"there are no operations to read; a log holds only those slower than slowms, so lower it while you capture")
}
