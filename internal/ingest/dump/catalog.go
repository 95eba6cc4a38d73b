package dump

import (
	"context"
	"path"
	"strings"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A Catalog learns a dump's collections from its files as they pass, in any order, as in a tar stream.
// The zero value is empty.
type Catalog struct {
	collections []Collection
	stems       []string // the path of each, less its suffix
	positions   map[string]int
}

// IsMetadata reports whether a path names the file that describes a dumped collection.
func IsMetadata(path string) bool {
	return strings.HasSuffix(strings.TrimSuffix(path, zipSuffix), metadataSuffix)
}

// MetadataPaths lists where the metadata of a .bson file may be. It is empty for any other file.
func MetadataPaths(path string) []string {
	stem, isData := strings.CutSuffix(strings.TrimSuffix(path, zipSuffix), dataSuffix)
	if !isData {
		return nil
	}
	return []string{stem + metadataSuffix, stem + metadataSuffix + zipSuffix}
}

// stemOf returns the path of one of a collection's two files, less its suffixes.
func stemOf(path string) (stem string, ok bool) {
	path = strings.TrimSuffix(path, zipSuffix)
	if stem, ok = strings.CutSuffix(path, metadataSuffix); ok {
		return stem, true
	}
	return strings.CutSuffix(path, dataSuffix)
}

// Holds reports whether a path names a file that mongodump writes.
func Holds(name string) bool {
	_, ok := stemOf(name)
	return ok || strings.TrimSuffix(path.Base(name), zipSuffix) == "prelude.json"
}

// Add takes note of a file, and reads it if it is metadata. It reports whether
// the file holds documents that could be those wanted, which are the caller's to read.
func (c *Catalog) Add(ctx context.Context, name string, file input.Source, wanted string) (bool, error) {
	stem, ok := stemOf(name)
	if !ok {
		return false, nil
	}
	at, known := c.positions[stem]
	if !known {
		if c.positions == nil {
			c.positions = map[string]int{}
		}
		at = len(c.stems)
		c.positions[stem] = at
		c.stems = append(c.stems, stem)
		c.collections = append(c.collections, namedFor(strings.Trim(path.Base(path.Dir(stem)), "./"), path.Base(stem)))
	}
	if IsMetadata(name) {
		return false, c.collections[at].describeFrom(ctx, file)
	}
	return c.collections[at].isMeantBy(wanted), nil
}

// IsEmpty reports whether no file of a dump has passed.
func (c *Catalog) IsEmpty() bool { return len(c.collections) == 0 }

// Choose returns the wanted collection, provided that its documents are in the file that the caller read.
func (c *Catalog) Choose(wanted, read string) (Collection, error) {
	at, err := Choose(c.collections, wanted)
	if err != nil {
		return Collection{}, err
	}
	if stem, _ := stemOf(read); stem != c.stems[at] {
		return Collection{}, mongoerr.New(mongoerr.NamespaceNotFound,
			"no %s file is named for %s; unpack the dump, and check that it is whole",
			dataSuffix, c.collections[at].Namespace())
	}
	return c.collections[at], nil
}
