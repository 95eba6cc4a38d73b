package pipeline

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/value"
)

// A Source is a stream of documents.
type Source interface {
	// Next returns the next document, or nil at the end and ever after. The bytes stay valid, and nobody may
	// change them. After an error, the source must not be read again.
	Next() (bson.Raw, error)
}

// SourceFunc makes a function a [Source].
type SourceFunc func() (bson.Raw, error)

// Next calls f.
func (f SourceFunc) Next() (bson.Raw, error) { return f() }

// Documents returns a source of docs.
func Documents(docs []bson.Raw) Source {
	return SourceFunc(func() (doc bson.Raw, err error) {
		if len(docs) > 0 {
			doc, docs = docs[0], docs[1:]
		}
		return doc, nil
	})
}

// Counted returns a source of n empty documents. A $count takes them all in one step.
func Counted(n int64) Source { return &counted{left: n} }

type counted struct{ left int64 }

func (c *counted) Next() (bson.Raw, error) {
	if c.left == 0 {
		return nil, nil
	}
	c.left--
	return value.EmptyDocument.Value, nil
}

// ReadAll reads a source to its end.
func ReadAll(source Source) ([]bson.Raw, error) {
	var docs []bson.Raw
	err := each(source, func(doc bson.Raw) error {
		docs = append(docs, doc)
		return nil
	})
	return docs, err
}

// each calls visit on every document of a source, until there is an error.
func each(source Source, visit func(bson.Raw) error) error {
	for {
		doc, err := source.Next()
		if doc == nil || err != nil {
			return err
		}
		if err := visit(doc); err != nil {
			return err
		}
	}
}

// mapped passes each document through change, which drops it by returning nil.
func mapped(in Source, change func(bson.Raw) (bson.Raw, error)) Source {
	return SourceFunc(func() (bson.Raw, error) {
		for {
			doc, err := in.Next()
			if doc == nil || err != nil {
				return nil, err
			}
			if doc, err = change(doc); err != nil {
				return nil, err
			}
			if doc != nil {
				return doc, nil
			}
		}
	})
}

// expanded replaces each document by the stream that expand makes of it.
func expanded(in Source, expand func(bson.Raw) (Source, error)) Source {
	current := Documents(nil)
	return SourceFunc(func() (bson.Raw, error) {
		for {
			doc, err := current.Next()
			if doc != nil || err != nil {
				return doc, err
			}
			if doc, err = in.Next(); doc == nil || err != nil {
				return nil, err
			}
			if current, err = expand(doc); err != nil {
				return nil, err
			}
		}
	})
}

// Deferred calls start when the first document is asked for, and then reads from what it returns.
func Deferred(start func() (Source, error)) Source {
	var started Source
	return SourceFunc(func() (bson.Raw, error) {
		if started == nil {
			var err error
			if started, err = start(); err != nil {
				return nil, err
			}
		}
		return started.Next()
	})
}

// concatenated reads each source to its end in turn.
func concatenated(sources ...Source) Source {
	return SourceFunc(func() (bson.Raw, error) {
		for ; len(sources) > 0; sources = sources[1:] {
			if doc, err := sources[0].Next(); doc != nil || err != nil {
				return doc, err
			}
		}
		return nil, nil
	})
}
