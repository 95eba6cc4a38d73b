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
	a := archive{framer: framer{r: r}, pipeline: input.Pipeline{Sink: sink}}
	all, err := a.prelude()
	if err != nil {
		return Collection{}, err
	}
	i, err := choose(all, wanted)
	if err != nil {
		return Collection{}, err
	}
	a.chosen, a.shared = all[i], len(all) > 1
	return a.chosen, a.pipeline.Finish(a.segments())
}

type archive struct {
	framer
	pipeline input.Pipeline
	chosen   Collection
	shared   bool // with other collections
	checksum uint64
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

func text(doc bson.Raw, name string) string {
	value, _ := rawbson.Lookup(doc, name).StringValueOK()
	return value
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
	if version := text(header, "version"); version != "0.1" {
		return nil, mongoerr.Unsupported("archive format %q", input.Excerpt(version))
	}
	var all []Collection
	for {
		entry, err := a.header()
		if errors.Is(err, errTerminator) {
			return all, nil
		}
		if err != nil {
			return nil, a.unexpected(err)
		}
		c := Collection{Database: text(entry, "db"), Name: text(entry, "collection"), kind: text(entry, "type")}
		if metadata := text(entry, "metadata"); metadata != "" {
			if err := c.describe([]byte(metadata)); err != nil {
				return nil, input.Within("the metadata of "+c.Namespace(), err)
			}
		}
		all = append(all, c)
	}
}

func (a *archive) segments() error {
	for complete := false; ; {
		start := a.offset
		header, err := a.header()
		if errors.Is(err, io.EOF) && complete {
			return nil
		}
		if err != nil {
			return a.unexpected(err)
		}
		chosen := text(header, "db") == a.chosen.Database && text(header, "collection") == a.chosen.Name
		if chosen && complete {
			return damaged(start, "%s goes on after its end", a.chosen.Namespace())
		}
		if more, err := a.body(chosen); !more {
			return err
		}
		if last, _ := rawbson.Lookup(header, "EOF").BooleanOK(); last && chosen {
			if stated, _ := rawbson.Lookup(header, "CRC").Int64OK(); uint64(stated) != a.checksum {
				return damaged(start, "the documents of %s do not match the checksum here", a.chosen.Namespace())
			}
			complete = true
		}
	}
}

// body reads a segment's documents, and reports whether to go on.
func (a *archive) body(chosen bool) (more bool, err error) {
	for {
		r, err := a.next(blockSize)
		if errors.Is(err, errTerminator) {
			return true, nil
		}
		if err != nil {
			return false, a.unexpected(err)
		}
		if !chosen {
			continue
		}
		a.checksum = crc64.Update(a.checksum, crc64.MakeTable(crc64.ECMA), r.data)
		if a.shared && len(r.data) < blockSize/2 {
			r.data = bytes.Clone(r.data) // or it would keep its neighbours in memory
		}
		if !a.pipeline.Go(r.appendTo) {
			return false, nil // the pipeline holds the error
		}
	}
}
