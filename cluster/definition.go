package cluster

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// CollectionOptions apply to CreateWith. They are those of MongoDB's create.
type CollectionOptions struct {
	// Collation is the default for operations and indexes.
	Collation any `bson:"collation,omitempty"`
	// Validator is a filter that written documents must match. ValidationLevel is
	// "strict", "moderate" or "off", and ValidationAction is "error" or "warn".
	Validator        any    `bson:"validator,omitempty"`
	ValidationLevel  string `bson:"validationLevel,omitempty"`
	ValidationAction string `bson:"validationAction,omitempty"`
	// Capped keeps only the newest documents: Size bytes of them, and no more than Max if that is given.
	Capped bool  `bson:"capped,omitempty"`
	Size   int64 `bson:"size,omitempty"`
	Max    int64 `bson:"max,omitempty"`
	// Images says whether change streams can see a document before and after a change.
	Images *Images `bson:"changeStreamPreAndPostImages,omitempty"`
	// ViewOn makes it a view of another collection of the database, through Pipeline, which is a slice of stages.
	ViewOn   string `bson:"viewOn,omitempty"`
	Pipeline any    `bson:"pipeline,omitempty"`
}

// Images is the option changeStreamPreAndPostImages.
type Images struct {
	Enabled bool `bson:"enabled"`
}

// A CollectionChange applies to Modify. Whatever is left at zero stays as it is. See [CollectionOptions].
type CollectionChange struct {
	// Validator may be an empty document, which removes it.
	Validator        any          `bson:"validator,omitempty"`
	ValidationLevel  string       `bson:"validationLevel,omitempty"`
	ValidationAction string       `bson:"validationAction,omitempty"`
	CappedSize       int64        `bson:"cappedSize,omitempty"`
	CappedMax        int64        `bson:"cappedMax,omitempty"`
	Images           *Images      `bson:"changeStreamPreAndPostImages,omitempty"`
	ViewOn           string       `bson:"viewOn,omitempty"`
	Pipeline         any          `bson:"pipeline,omitempty"`
	Index            *IndexChange `bson:"index,omitempty"`
}

// An IndexChange hides or shows an index, or sets its TTL.
type IndexChange struct {
	Name               string `bson:"name"`
	Hidden             *bool  `bson:"hidden,omitempty"`
	ExpireAfterSeconds *int32 `bson:"expireAfterSeconds,omitempty"`
}

// readAsCommand reads options as the command of that name does.
func readAsCommand(name string, options any, read func(*fields.Reader)) error {
	doc, err := rawbson.From(options)
	if err != nil {
		return err
	}
	return fields.Read(name, doc, read)
}

// CreateWith makes a collection with options, or a view. One that exists is no error if its options are the same.
func (h *Collection) CreateWith(options CollectionOptions) error {
	var wanted definition.Definition
	read := func(f *fields.Reader) { wanted = definition.Read(f, h.d.Release) }
	if err := readAsCommand("create", options, read); err != nil {
		return err
	}
	return h.d.Change(func() error { return h.d.Define(h.Namespace(), wanted) })
}

// Options returns the options of the collection or view as listCollections shows them, or nil if there is neither.
func (h *Collection) Options() bson.Raw {
	defer h.Cluster().lockToRead()()
	if existing, ok := h.d.Definition(h.Namespace()); ok {
		return existing.Document()
	}
	return nil
}

// Modify changes options on every shard, as collMod does. A new validator does not look
// at the documents that are there.
func (h *Collection) Modify(change CollectionChange) error {
	var wanted definition.Change
	read := func(f *fields.Reader) { wanted = definition.ReadChange(f, h.d.Release) }
	if err := readAsCommand("collMod", change, read); err != nil {
		return err
	}
	return h.d.ChangeMetadata(func() error {
		_, err := h.d.Modify(h.Namespace(), wanted)
		return err
	})
}

// RenameOptions apply to RenameCollection.
type RenameOptions struct {
	// DropTarget drops a collection that has the new name.
	DropTarget bool
}

// RenameCollection gives a collection, with its options, indexes, chunks and zone ranges, another name.
// Its migrations, cursors and change streams end.
func (c *Cluster) RenameCollection(from, to string, options ...RenameOptions) error {
	o, err := option.One(options)
	if err != nil {
		return err
	}
	return c.changeCollection(from, func() error {
		defer c.router.mongos.Flush(to)
		return c.d.Rename(Namespace(from), Namespace(to), o.DropTarget)
	})
}
