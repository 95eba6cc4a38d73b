package dump

import (
	"bytes"
	"errors"
	"hash/crc64"
	"io"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// ArchiveMagic starts an archive. A header follows, a document for each
// collection and a terminator. Then come segments: a header that names a
// collection, some of its documents, and a terminator. A collection's last
// segment is empty, and its header holds the checksum of all its documents.
const ArchiveMagic = "\x6d\xe2\x99\x81"

// ReadArchive gives the documents of one collection of an archive to sink.
// wanted may be empty if there is only one.
func ReadArchive(r io.Reader, wanted string, sink input.Sink) (Collection, error) {
	a := archive{framer: framer{r: r}}
	all, err := a.prelude()
	if err != nil {
		return Collection{}, err
	}
	i, err := Choose(all, wanted)
	if err != nil {
		return Collection{}, err
	}
	a.chosen, a.shared = map[string]*stream{all[i].Namespace(): {sink: sink}}, len(all) > 1
	return all[i], a.segments()
}

type archive struct {
	framer
	serverVersion string
	chosen        map[string]*stream // by namespace
	shared        bool               // a chosen collection has others beside it
}

// A stream is the documents of a chosen collection.
type stream struct {
	sink     input.Sink
	checksum uint64
	complete bool
}

// header reads one of the archive's own documents.
func (a *archive) header() (bson.Raw, error) {
	r, err := a.next(0)
	if err != nil {
		return nil, err
	}
	docs, err := r.appendTo(nil)
	if err != nil {
		return nil, err
	}
	return docs[0], nil
}

// unexpected explains an end where more must follow, and passes other errors on.
func (a *archive) unexpected(err error) error {
	switch {
	case errors.Is(err, io.EOF):
		return damaged(a.offset, "the archive is cut short")
	case errors.Is(err, errTerminator):
		return damaged(a.offset-4, "a header is missing")
	}
	return err
}

func (a *archive) prelude() ([]Collection, error) {
	if err := a.need(len(ArchiveMagic)); err != nil {
		return nil, a.unexpected(err)
	}
	a.skip(len(ArchiveMagic))
	header, err := a.header()
	if err != nil {
		return nil, a.unexpected(err)
	}
	if version := input.String(header, "version"); version != "0.1" {
		return nil, mongoerr.Unsupported("archive format %q", input.Excerpt(version))
	}
	a.serverVersion = input.String(header, "server_version")
	var all []Collection
	for {
		entry, err := a.header()
		if errors.Is(err, errTerminator) {
			return all, nil
		}
		if err != nil {
			return nil, a.unexpected(err)
		}
		c := Collection{Database: input.String(entry, "db"), Name: input.String(entry, "collection"), kind: input.String(entry, "type")}
		if metadata := input.String(entry, "metadata"); metadata != "" {
			if err := c.describe([]byte(metadata)); err != nil {
				return nil, input.Within("the metadata of "+c.Namespace(), err)
			}
		}
		all = append(all, c)
	}
}

func (a *archive) segments() error {
	for incomplete := len(a.chosen); ; {
		start := a.offset
		header, err := a.header()
		if errors.Is(err, io.EOF) && incomplete == 0 {
			return nil
		}
		if err != nil {
			return a.unexpected(err)
		}
		namespace := Collection{Database: input.String(header, "db"), Name: input.String(header, "collection")}.Namespace()
		s := a.chosen[namespace]
		if s != nil && s.complete {
			return damaged(start, "%s goes on after its end", namespace)
		}
		if err := a.body(s); err != nil {
			return err
		}
		if last, _ := rawbson.Lookup(header, "EOF").BooleanOK(); last && s != nil {
			if stated, _ := rawbson.Lookup(header, "CRC").Int64OK(); uint64(stated) != s.checksum {
				return damaged(start, "the documents of %s do not match the checksum here", namespace)
			}
			s.complete = true
			incomplete--
		}
	}
}

// body gives a segment's documents to their stream, or passes over them if that is nil.
func (a *archive) body(s *stream) error {
	var pipeline input.Pipeline
	for {
		r, err := a.next(blockSize)
		if errors.Is(err, errTerminator) {
			return pipeline.Finish(nil)
		}
		if err != nil {
			return pipeline.Finish(a.unexpected(err))
		}
		if s == nil {
			continue
		}
		pipeline.Sink = s.sink
		s.checksum = crc64.Update(s.checksum, crc64.MakeTable(crc64.ECMA), r.data)
		if a.shared && len(r.data) < blockSize/2 {
			r.data = bytes.Clone(r.data) // or it would keep its neighbours in memory
		}
		if !pipeline.Go(r.appendTo) {
			return pipeline.Finish(nil) // the pipeline holds the error
		}
	}
}
