package live

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// MaxDocuments is the most that [Play] inserts in a run. It bounds the memory, however long the page is left open.
const MaxDocuments = 100_000

const (
	// operationTime is the virtual time between two operations. At this rate the balancer keeps up with a rising key.
	operationTime = 500 * time.Millisecond
	// lookahead is how many coming operations are at hand, to tell where inserts are going at this moment.
	lookahead = 600
	yourFile  = "your file"
)

// A script is something to play: documents, and perhaps queries.
type script struct {
	workloadChoice
	namespace  string
	notice     string // on how a file was understood
	typical    int    // bytes in a document
	operations iter.Seq[workload.Operation]
}

func readyMade() []script {
	return []script{
		madeUp("orders", workload.Orders(), `{customerId: 4711}`,
			[]string{`{createdAt: 1}`, `{customerId: 1, createdAt: 1}`, `{_id: "hashed"}`, `{country: 1}`}),
		madeUp("events", workload.Events(), `{type: "login"}`,
			[]string{`{at: 1}`, `{tenant: 1, userId: 1}`, `{_id: "hashed"}`, `{tenant: 1}`}),
		madeUp("sensors", workload.Sensors(), `{sensorId: "sensor-4711"}`,
			[]string{`{at: 1}`, `{sensorId: 1, at: 1}`, `{_id: "hashed"}`, `{site: 1}`}),
		madeUp("users", workload.Users(), `{region: "EU"}`,
			[]string{`{signedUpAt: 1}`, `{region: 1, userId: 1}`, `{_id: "hashed"}`, `{region: 1}`}),
	}
}

// madeUp plays a workload's inserts and finds.
func madeUp(name string, w workload.Workload, query string, keys []string) script {
	first, _ := w.Documents(1) // the ready-made workloads are valid
	all, _ := w.Operations(100 * 365 * 24 * time.Hour)
	return script{
		workloadChoice: workloadChoice{Name: name, Fields: rawbson.Names(first[0]), Keys: keys, Query: query},
		namespace:      w.Namespace, typical: len(first[0]),
		operations: func(yield func(workload.Operation) bool) {
			inserted := 0
			for op := range all {
				if op.Kind == workload.Insert {
					inserted++
				} else if op.Kind != workload.Find {
					continue
				}
				if inserted > MaxDocuments || !yield(op) {
					return
				}
			}
		},
	}
}

// scriptOf plays the inserts of a file's documents.
func scriptOf(ctx context.Context, data *workload.Dataset) (script, error) {
	prepared, err := data.Prepare(ctx, workload.Scope{}) // it puts the documents in their order of insertion
	if err != nil {
		return script{}, err
	}
	docs := prepared.Docs
	s := script{workloadChoice: workloadChoice{Name: yourFile, Query: "{}"}, namespace: "test.documents"}
	if data.Namespace != "" {
		s.namespace = data.Namespace
	}
	for _, doc := range docs {
		s.typical += len(doc)
	}
	s.typical /= len(docs)
	if data.Sampled() || len(docs) > MaxDocuments {
		s.notice = fmt.Sprintf("There are %s. An even sample of them is played. ", prose.Count(prepared.Whole.Documents, "document"))
	}
	for _, a := range prepared.Assumptions {
		if a.Topic == workload.OnOrder {
			s.notice += a.Text
		}
	}
	const offered = 40
	for _, name := range rawbson.Names(docs[0]) {
		key, err := rawbson.From(bson.D{{Key: name, Value: 1}})
		if err == nil && len(s.Fields) < offered && name == scene.Brief(name, 100) {
			s.Fields, s.Keys = append(s.Fields, name), append(s.Keys, rawbson.FormatDocument(key))
		}
	}
	s.Keys = slices.Compact(append([]string{`{_id: "hashed"}`, "{_id: 1}"}, s.Keys...))
	s.Keys[0], s.Keys[1] = s.Keys[1], s.Keys[0] // the page opens on the first
	s.operations = func(yield func(workload.Operation) bool) {
		n := min(len(docs), MaxDocuments)
		for i := range n {
			if !yield(workload.Operation{Kind: workload.Insert, Command: "insert", Weight: 1, Document: docs[i*len(docs)/n]}) {
				return
			}
		}
	}
	return s, nil
}

// A feed hands out a script's operations, and can look ahead.
type feed struct {
	pull   func() (workload.Operation, bool)
	stop   func()
	coming []workload.Operation
}

func newFeed(s script) *feed {
	f := &feed{}
	f.pull, f.stop = iter.Pull(s.operations)
	f.fill()
	return f
}

func (f *feed) fill() {
	for len(f.coming) < lookahead {
		op, more := f.pull()
		if !more {
			return
		}
		f.coming = append(f.coming, op)
	}
}

func (f *feed) ended() bool { return len(f.coming) == 0 }

// next takes an operation from a feed that has not ended.
func (f *feed) next() workload.Operation {
	op := f.coming[0]
	f.coming = f.coming[1:]
	f.fill()
	return op
}

// comingInserts returns the documents that are about to arrive.
func (f *feed) comingInserts() (docs []bson.Raw) {
	for _, op := range f.coming {
		if op.Kind == workload.Insert {
			docs = append(docs, op.Document)
		}
	}
	return docs
}
