package dump

import (
	"bufio"
	"context"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/extjson"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// A Selection asks for several collections of one database, in one pass over a dump.
type Selection struct {
	Database    string
	Collections []string
	// Sink returns where a collection's documents go. It is called once for each that the dump has.
	Sink func(collection string) input.Sink
}

// FromArchive reads the selection from an archive. It returns the version of the server that was dumped, or "".
func (s Selection) FromArchive(r io.Reader) (serverVersion string, err error) {
	a := archive{framer: framer{r: r}, chosen: map[string]*stream{}}
	all, err := a.prelude()
	if err != nil {
		return "", err
	}
	for _, c := range all {
		if c.Database == s.Database && slices.Contains(s.Collections, c.Name) {
			a.chosen[c.Namespace()] = &stream{sink: s.Sink(c.Name)}
		}
	}
	if len(a.chosen) == 0 {
		return a.serverVersion, nil
	}
	return a.serverVersion, a.segments()
}

// FromFolder is [Selection.FromArchive] for a dump's folder, or for the database's own, whatever that is called now.
func (s Selection) FromFolder(ctx context.Context, folder string) (serverVersion string, err error) {
	version := existing(filepath.Join(folder, preludeFile)) // at the top, in a dump of all databases
	for _, below := range []string{s.Database, filepath.Join("dump", s.Database)} {
		if existing(filepath.Join(folder, below)) != "" {
			folder = filepath.Join(folder, below)
			break
		}
	}
	for _, name := range s.Collections {
		if file := existing(filepath.Join(folder, name+dataSuffix)); file != "" {
			sink := s.Sink(name)
			if err := readFile(ctx, file, func(r io.Reader) error { return ReadBSON(r, 0, sink) }); err != nil {
				return "", err
			}
		}
	}
	if version == "" {
		version = existing(filepath.Join(folder, preludeFile))
	}
	if version == "" {
		return "", nil // an older mongodump does not write it
	}
	err = readFile(ctx, version, func(r io.Reader) (err error) {
		serverVersion, err = readPrelude(r)
		return err
	})
	return serverVersion, err
}

// FromBundle is [Selection.FromArchive] for a zip or tar file of a dump's folder. content is the source's, opened.
func (s Selection) FromBundle(ctx context.Context, source input.Source, content *bufio.Reader) (serverVersion string, err error) {
	seen := map[string]bool{}
	err = source.EachMember(content, func(name string, member input.Source) error {
		file, folder := strings.TrimSuffix(path.Base(name), zipSuffix), path.Base(path.Dir(name))
		collection, isData := strings.CutSuffix(file, dataSuffix)
		wanted := isData && slices.Contains(s.Collections, collection) && (folder == s.Database || folder == ".")
		if !wanted && file != preludeFile {
			return nil
		}
		r, err := member.Open(ctx, nil)
		switch {
		case err != nil:
			return err
		case !wanted:
			serverVersion, err = readPrelude(r)
			return err
		case seen[collection]:
			return mongoerr.New(mongoerr.BadValue, "there is more than one dump of %s here; unpack them, and give one", s.Database)
		}
		seen[collection] = true
		return ReadBSON(r, 0, s.Sink(collection))
	})
	return serverVersion, err
}

const preludeFile = "prelude.json"

func readPrelude(r io.Reader) (serverVersion string, err error) {
	_, err = extjson.Read(input.Text(r), "", func(docs []bson.Raw) {
		for _, doc := range docs {
			serverVersion = input.String(doc, "ServerVersion")
		}
	})
	return serverVersion, err
}

// readFile passes on a file's content, unzipped.
func readFile(ctx context.Context, file string, read func(io.Reader) error) error {
	_, err := input.WithFile(file, func(s input.Source) (*struct{}, error) {
		content, err := s.Open(ctx, nil)
		if err != nil {
			return nil, err
		}
		return nil, read(content)
	})
	return err
}
