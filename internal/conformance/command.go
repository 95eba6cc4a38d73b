package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// command keeps the parts of a reply that do not depend on clocks, hosts or ids.
func (p *player) command(ctx context.Context, db string, text json.RawMessage, step *Step) answer {
	var command bson.D
	if err := bson.UnmarshalExtJSON(p.fillIn(text), false, &command); err != nil {
		return answer{err: err}
	}
	if len(command) == 0 {
		return answer{err: errors.New("the command is empty")}
	}
	if name := command[0].Key; name == "find" || name == "aggregate" || name == "listIndexes" {
		cursor, err := p.Client.Database(db).RunCommandCursor(ctx, command)
		switch {
		case err != nil:
			return refusal(err, step.Keep)
		case step.Cursor != "":
			return p.keepOpen(cursor, step.Cursor)
		}
		return drain(ctx, cursor, step, bytes.Contains(text, []byte(`sort"`)))
	}
	reply, err := p.Client.Database(db).RunCommand(ctx, command).Raw()
	if failure, ok := errors.AsType[mongo.WriteException](err); ok {
		reply = failure.Raw
	} else if err != nil {
		return refusal(err, step.Keep)
	}
	return success(reply, step)
}

var (
	nowPlaceholder    = regexp.MustCompile(`\{"\$nowPlusMs":(-?\d+)\}`)
	lastIDPlaceholder = regexp.MustCompile(`\{"\$lastIdOf":"(\w+)"\}`)
)

// fillIn replaces the placeholders for values that differ from run to run.
func (p *player) fillIn(text []byte) []byte {
	text = nowPlaceholder.ReplaceAllFunc(text, func(match []byte) []byte {
		offset, _ := strconv.ParseInt(string(nowPlaceholder.FindSubmatch(match)[1]), 10, 64)
		return fmt.Appendf(nil, `{"$date":{"$numberLong":"%d"}}`, p.Now().UnixMilli()+offset)
	})
	return lastIDPlaceholder.ReplaceAllFunc(text, func(match []byte) []byte {
		cursor := p.cursors[string(lastIDPlaceholder.FindSubmatch(match)[1])]
		if cursor == nil || cursor.lastID == nil {
			return []byte("null")
		}
		return cursor.lastID
	})
}

func success(reply bson.Raw, step *Step) answer {
	paths := append([]string{"n", "nModified", "value", "writeConcernError.code"}, step.Keep...)
	got := pick(reply, paths, step.valueJSON)
	got["ok"] = 1
	if _, err := reply.LookupErr("values"); err == nil {
		values := []json.RawMessage{}
		for _, v := range elements(reply.Lookup("values")) {
			values = append(values, step.valueJSON(v))
		}
		got["values"] = sorted(values)
	}
	if n := len(elements(reply.Lookup("upserted"))); n > 0 {
		got["upserted"] = n
	}
	var failures []object
	message := ""
	for _, v := range elements(reply.Lookup("writeErrors")) {
		failures = append(failures, object{"index": valueJSON(lookup(v, "index")), "code": valueJSON(lookup(v, "code"))})
		got["writeErrors"] = failures
		message = str(lookup(v, "errmsg"))
	}
	return answer{exact: toJSON(got), message: message}
}

// refusal turns a server's error into an answer; any other error fails the step.
func refusal(err error, keep []string) answer {
	e, ok := errors.AsType[mongo.CommandError](err)
	if !ok || e.Raw == nil {
		return answer{err: err}
	}
	got := pick(e.Raw, keep, valueJSON)
	got["ok"] = 0
	got["code"] = e.Code
	return answer{exact: toJSON(got), anyShard: toJSON(got), message: e.Message}
}

// pick returns the values at those of the dotted paths that doc has.
// A "*" stands for every field, and gives the sorted list of what they hold.
func pick(doc bson.Raw, paths []string, encode func(bson.RawValue) json.RawMessage) object {
	got := object{}
	for _, path := range paths {
		parent, rest, wild := strings.Cut(path, ".*.")
		v, err := doc.LookupErr(strings.Split(parent, ".")...)
		switch {
		case err != nil:
		case wild:
			got[path] = pickFromEach(v, rest, encode)
		default:
			got[path] = encode(v)
		}
	}
	return got
}

func pickFromEach(parent bson.RawValue, path string, encode func(bson.RawValue) json.RawMessage) []json.RawMessage {
	doc, _ := parent.DocumentOK()
	children, _ := doc.Values()
	var values []json.RawMessage
	for _, child := range children {
		fields, _ := child.DocumentOK()
		values = append(values, encode(fields.Lookup(strings.Split(path, ".")...)))
	}
	return sorted(values)
}
