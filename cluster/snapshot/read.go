package snapshot

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/shardarium/shardarium/internal/ingest/dump"
	"github.com/shardarium/shardarium/internal/ingest/input"
)

// DumpCommand is the shell command that makes the dump. $URI stands for the address of a router.
const DumpCommand = `mongodump --uri "$URI" --db config --gzip --archive=config.archive.gz`

// ReadFile reads a saved snapshot, or what `mongodump --db config` wrote: an archive, a folder, or any .bson file
// in that folder. Any of them may be gzipped, and the folder may be in a zip or tar file.
func ReadFile(ctx context.Context, path string) (*Snapshot, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() && input.Extension(path) != ".bson" {
		return input.WithFile(path, func(source input.Source) (*Snapshot, error) { return readSource(ctx, source) })
	}
	if !info.IsDir() {
		path = filepath.Dir(path)
	}
	var config configReader
	release, err := config.selection().FromFolder(ctx, path)
	if err != nil {
		return nil, err
	}
	s, err := config.snapshot(release)
	return s, input.Within(path, err)
}

// Read is [ReadFile] for a stream, such as standard input.
func Read(ctx context.Context, r io.Reader) (*Snapshot, error) {
	return readSource(ctx, input.Stream(r))
}

func readSource(ctx context.Context, source input.Source) (*Snapshot, error) {
	content, err := source.Open(ctx, nil)
	if err != nil {
		return nil, err
	}
	var config configReader
	var release string
	switch head, _ := content.Peek(len(dump.ArchiveMagic)); {
	case string(head) == dump.ArchiveMagic:
		release, err = config.selection().FromArchive(content)
	case input.IsBundle(content):
		release, err = config.selection().FromBundle(ctx, source, content)
	default:
		s, err := readText(input.Text(content))
		return s, cmp.Or(ctx.Err(), err)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	return config.snapshot(release)
}

// statusHeading matches what mongosh and the older shell print for sh.status(), whole or in part.
var statusHeading = regexp.MustCompile(
	`(?i)sharding ?version|sharding status|active mongoses|sh\.status\(|chunkMetadata|too many chunks to print|shard ?key:`)

func readText(text *bufio.Reader) (*Snapshot, error) {
	head, err := text.Peek(input.HeadSize)
	switch {
	case bytes.Contains(head, []byte(`"`+formatField+`"`)):
		return readSaved(text)
	case err != nil && err != io.EOF:
		return nil, err
	case statusHeading.Match(head):
		return nil, refuse("this is the text of sh.status(), which has no sizes and leaves out long lists of chunks; "+
			"give a router's URI, or the file that this writes: %s", DumpCommand)
	case bytes.Contains(head, []byte("ownedSizeBytes")) || bytes.Contains(head, []byte("avgObjSize")):
		return nil, refuse(
			"these are the collections' sizes, which go with a dump and not in its place; make one with: %s", DumpCommand)
	}
	return nil, refuse("this is neither a dump of the config database nor a saved snapshot; make a dump with: %s",
		DumpCommand)
}
