// Package dump reads what mongodump writes: a folder of .bson files, each with
// its metadata beside it, or one archive that interleaves them all.
//
// Either way a collection is its documents end to end, each starting with its
// length. They are checked where they lie in the read buffer and never copied.
package dump

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/extjson"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A Collection is what a dump says about one collection.
type Collection struct {
	Database, Name string
	Indexes        []bson.Raw // as listIndexes gives them
	Options        bson.Raw   // as listCollections gives them; nil if unknown
	kind           string     // "collection", "view", "timeseries", or unknown
}

// Namespace is "db.name", or the name alone if the database is unknown.
func (c Collection) Namespace() string { return strings.TrimPrefix(c.Database+"."+c.Name, ".") }

// Names reports whether a user who asks for wanted, with or without the database, means this namespace.
func Names(wanted, namespace string) bool {
	_, name, _ := strings.Cut(namespace, ".")
	return wanted == namespace || wanted == name
}

// IsInternal reports whether a namespace is the server's own.
func IsInternal(namespace string) bool {
	database, name, found := strings.Cut(namespace, ".")
	isServersDatabase := database == "admin" || database == "config" || database == "local"
	return found && (isServersDatabase || strings.HasPrefix(name, "system."))
}

// A ChoiceError says that a dump or a server has several collections that could be meant, or none.
type ChoiceError struct {
	Wanted     string   // what was asked for, if anything
	Namespaces []string // what there is to choose from, sorted
}

func (e *ChoiceError) Error() string {
	const most = 50
	list := strings.Join(e.Namespaces[:min(most, len(e.Namespaces))], ", ")
	if len(e.Namespaces) > most {
		list += ", …"
	}
	if e.Wanted != "" {
		return fmt.Sprintf("%q does not name one collection; choose from %s", e.Wanted, list)
	}
	return fmt.Sprintf("there are %d collections; name one of %s", len(e.Namespaces), list)
}

// isOrdinary leaves out views, the oplog and the server's own collections.
func (c Collection) isOrdinary() bool {
	isOplog := c.Name == "oplog" && c.kind == ""
	return c.kind != "view" && !isOplog && !IsInternal(c.Namespace())
}

// isMeantBy reports whether a user who asks for wanted could mean the collection.
// To ask for "" is to take any ordinary one.
func (c Collection) isMeantBy(wanted string) bool {
	if wanted == "" {
		return c.isOrdinary()
	}
	return wanted == c.Name || wanted == c.Namespace()
}

// Listed returns the collection that an entry of listCollections describes.
func Listed(database string, entry bson.Raw) Collection {
	return Collection{
		Database: database, Name: input.String(entry, "name"),
		Options: input.Document(entry, "options"), kind: input.String(entry, "type"),
	}
}

// Choose returns the position of the one collection that is meant.
func Choose(all []Collection, wanted string) (int, error) {
	var matches []int
	choice := &ChoiceError{Wanted: wanted}
	for i, c := range all {
		if c.isOrdinary() {
			choice.Namespaces = append(choice.Namespaces, c.Namespace())
		}
		if c.isMeantBy(wanted) {
			matches = append(matches, i)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], all[matches[0]].checkKind()
	case len(choice.Namespaces) == 0:
		return 0, mongoerr.New(mongoerr.NamespaceNotFound,
			"there is no dumped collection here; give the folder or archive that mongodump wrote")
	}
	slices.Sort(choice.Namespaces)
	return 0, choice
}

func (c Collection) checkKind() error {
	switch c.kind {
	case "view":
		return mongoerr.New(mongoerr.BadValue,
			"%s is a view, which has no documents of its own; name the collection under it",
			c.Namespace())
	case "timeseries":
		return mongoerr.Unsupported("a time-series collection (%s; mongoexport gives its measurements)", c.Namespace())
	}
	return nil
}

// describe fills in what a collection's metadata, a JSON document, says.
func (c *Collection) describe(metadata []byte) error {
	piece, err := extjson.NewScanner(bytes.NewReader(metadata)).Next()
	if err != nil || !piece.IsDocument() {
		return input.Refuse(1, "the collection's metadata is not a whole JSON document; make the dump again")
	}
	piece.Text = metadata
	doc, err := piece.Parse()
	if err != nil {
		return err
	}
	if name, ok := rawbson.Lookup(doc, "collectionName").StringValueOK(); ok && name != "" {
		c.Name = name // a file's name may be escaped or shortened
	}
	if kind, ok := rawbson.Lookup(doc, "type").StringValueOK(); ok {
		c.kind = kind
	}
	c.Options = input.Document(doc, "options")
	indexes, ok := rawbson.Lookup(doc, "indexes").ArrayOK()
	if !ok {
		return nil
	}
	for _, value := range rawbson.Elements(bson.Raw(indexes)) {
		index, ok := value.DocumentOK()
		if !ok || rawbson.Lookup(index, "key").Type != bson.TypeEmbeddedDocument {
			return input.Refuse(1, "the metadata lists an index without a key; make the dump again")
		}
		c.Indexes = append(c.Indexes, index)
	}
	return nil
}
