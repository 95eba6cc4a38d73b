package ingest

import (
	"bufio"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/internal/ingest/dump"
	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// exportExtensions tell an export in a zip or tar file from a README beside it.
var exportExtensions = []string{".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".archive"}

// An attempt is the reading of a file that may turn out not to be the wanted one, so its error must wait.
type attempt struct {
	name   string
	sample *Sample
	err    error
}

func (a *attempt) try(ctx context.Context, name string, member input.Source, o input.Options) {
	if a.name != "" {
		return
	}
	o.Progress = nil // the bundle's own is reported
	content, err := member.Open(ctx, o.Progress)
	if err == nil {
		a.sample, err = readContent(ctx, content, member, o)
	}
	a.name, a.err = name, input.Within(name, err)
}

// readBundle reads a zip or tar file of a dump's folder, or of exports. A tar file can be passed
// through only once, so the first file that could be the wanted one is read, and the choice is checked at the end.
func readBundle(ctx context.Context, content *bufio.Reader, s input.Source, o input.Options) (*Sample, error) {
	var catalog dump.Catalog
	var dumped, exported attempt
	var exports []string
	err := s.EachMember(content, func(name string, member input.Source) error {
		if dump.Holds(name) {
			mayBeWanted, err := catalog.Add(ctx, name, member, o.Collection)
			if mayBeWanted {
				dumped.try(ctx, name, member, o)
			}
			return err
		}
		if slices.Contains(exportExtensions, member.Extension) {
			exports = append(exports, name)
			exported.try(ctx, name, member, o)
		}
		return nil
	})
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	case !catalog.IsEmpty():
		collection, err := catalog.Choose(o.Collection, dumped.name)
		if err != nil {
			return nil, err
		}
		if dumped.err == nil {
			dumped.sample.Collection = collection
		}
		return dumped.sample, dumped.err
	case len(exports) == 1:
		return exported.sample, exported.err
	case len(exports) == 0:
		return nil, mongoerr.New(mongoerr.BadValue,
			"it holds no dump, and no file that ends in %s; unpack it, and give the file",
			strings.Join(exportExtensions, ", "))
	}
	return nil, mongoerr.New(mongoerr.BadValue, "it holds %d exports, such as %s and %s; unpack it, and give one",
		len(exports), path.Base(exports[0]), path.Base(exports[1]))
}
