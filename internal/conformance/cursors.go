package conformance

import (
	"context"
	"encoding/json"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// An openCursor is one that a step has named, so that later steps can take from it.
type openCursor struct {
	*mongo.Cursor
	lastID json.RawMessage // of the last document taken; a change stream resumes from it
}

// maxEmptyBatches ends the wait for a change event. MongoDB holds each such batch for
// a second, and an event can take ten to arrive while other shards are idle.
const maxEmptyBatches = 30

func drain(ctx context.Context, cursor *mongo.Cursor, step *Step, ordered bool) answer {
	docs := []json.RawMessage{}
	for cursor.Next(ctx) {
		docs = append(docs, step.valueJSON(bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: cursor.Current}))
	}
	if cursor.Err() != nil {
		return refusal(cursor.Err(), step.Keep)
	}
	if !ordered {
		sorted(docs)
	}
	return answer{exact: toJSON(object{"docs": docs})}
}

func (p *player) keepOpen(cursor *mongo.Cursor, name string) answer {
	if p.cursors[name] != nil {
		return answer{err: fmt.Errorf("there already is a cursor named %q", name)}
	}
	cursor.SetBatchSize(1) // so that a step reads no more than it takes
	p.cursors[name] = &openCursor{Cursor: cursor}
	return answer{exact: toJSON(object{"ok": 1})}
}

// take reads as many documents as the step asks for, or as are left.
func (p *player) take(ctx context.Context, step *Step) answer {
	cursor := p.cursors[step.Cursor]
	if cursor == nil {
		return answer{err: fmt.Errorf("the cursor %q is not open", step.Cursor)}
	}
	docs := []any{}
	for empty := 0; len(docs) < step.Take && empty < maxEmptyBatches; {
		if !cursor.TryNext(ctx) {
			empty++
			continue
		}
		cursor.lastID = valueJSON(cursor.Current.Lookup("_id"))
		if step.Keep != nil {
			docs = append(docs, pick(cursor.Current, step.Keep, step.valueJSON))
		} else {
			docs = append(docs, step.valueJSON(bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: cursor.Current}))
		}
	}
	if cursor.Err() != nil {
		return refusal(cursor.Err(), nil)
	}
	return answer{exact: toJSON(object{"docs": docs})}
}
