package dump

import (
	"context"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	dataSuffix     = ".bson"
	metadataSuffix = ".metadata.json"
	zipSuffix      = ".gz"
)

// Find returns one collection of a dump's folder, or of one database's folder in
// it, and the path of its documents. wanted may be empty if there is only one.
func Find(ctx context.Context, folder, wanted string) (Collection, string, error) {
	stems, err := findStems(folder, 1)
	if err != nil {
		return Collection{}, "", err
	}
	all := make([]Collection, len(stems))
	for i, stem := range stems {
		if all[i], err = describeStem(ctx, stem); err != nil {
			return Collection{}, "", err
		}
	}
	i, err := Choose(all, wanted)
	if err != nil {
		return Collection{}, "", err
	}
	path := existing(stems[i] + dataSuffix)
	if path == "" {
		return Collection{}, "", mongoerr.New(mongoerr.NamespaceNotFound,
			"%s has metadata but no %s file; copy the whole dump", all[i].Namespace(), dataSuffix)
	}
	return all[i], path, nil
}

// Beside returns what the metadata next to a .bson file says. With none there, it is the zero Collection.
func Beside(ctx context.Context, path string) (Collection, error) {
	stem, isData := strings.CutSuffix(strings.TrimSuffix(path, zipSuffix), dataSuffix)
	if !isData || existing(stem+metadataSuffix) == "" {
		return Collection{}, nil
	}
	return describeStem(ctx, stem)
}

// findStems lists the paths, less their suffixes, of the collections in a folder and so many levels below it.
func findStems(folder string, levels int) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var stems []string
	seen := map[string]bool{}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") { // such as the ._ twins that macOS adds
			continue
		}
		if entry.IsDir() && levels > 0 {
			below, err := findStems(path, levels-1)
			if err != nil {
				return nil, err
			}
			stems = append(stems, below...)
			continue
		}
		if stem, ok := stemOf(path); ok && !seen[stem] {
			stems = append(stems, stem)
			seen[stem] = true
		}
	}
	return stems, nil
}

// existing returns the path or its gzipped twin, whichever is there.
func existing(path string) string {
	for _, candidate := range []string{path, path + zipSuffix} {
		if _, err := os.Stat(candidate); err == nil {
			return candidate
		}
	}
	return ""
}

func describeStem(ctx context.Context, stem string) (Collection, error) {
	absolute, err := filepath.Abs(stem)
	if err != nil {
		return Collection{}, err
	}
	c := namedFor(filepath.Base(filepath.Dir(absolute)), filepath.Base(stem))
	path := existing(stem + metadataSuffix)
	if path == "" {
		return c, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return c, err
	}
	defer file.Close()
	err = c.describeFrom(ctx, input.Stream(file))
	return c, input.Within(filepath.Base(path), err)
}

// namedFor returns what the names of a collection's folder and file say of it.
func namedFor(folder, file string) Collection {
	if name, err := url.PathUnescape(file); err == nil {
		file = name
	}
	return Collection{Database: folder, Name: file}
}

func (c *Collection) describeFrom(ctx context.Context, file input.Source) error {
	content, err := file.Open(ctx, nil)
	if err != nil {
		return err
	}
	metadata, err := io.ReadAll(io.LimitReader(input.Text(content), rawbson.MaxSize))
	if err != nil {
		return err
	}
	return c.describe(metadata)
}
