package input

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// unreadFormats are those that people bring and that no reader takes, by their first bytes.
var unreadFormats = []struct{ magic, refusal string }{
	{"\x28\xb5\x2f\xfd", "the file is compressed with zstd; unpack it first, with zstd -d"},
	{"\xfd7zXZ\x00", "the file is compressed with xz; unpack it first, with xz -d"},
	{"\x04\x22\x4d\x18", "the file is compressed with lz4; unpack it first, with lz4 -d"},
	{"\xff\x06\x00\x00sNaPpY", "the file is compressed with snappy; unpack it first"},
	{"7z\xbc\xaf\x27\x1c", "the file is a 7-Zip archive; unpack it first"},
	{"Rar!\x1a\x07", "the file is a RAR archive; unpack it first"},
	{"\x1f\x8b\x08\x00", "the file is gzipped twice; unpack it once, with gzip -d"},
	{"\xd0\xcf\x11\xe0\xa1\xb1", "the file is an Excel workbook; save it as CSV"},
	{"PAR1\x15", "the file is in Parquet format; export the collection with mongodump or mongoexport"},
	{"SQLite format 3\x00", "the file is an SQLite database; export the collection with mongodump or mongoexport"},
}

var bzip2Magic = regexp.MustCompile(`^BZh[1-9]1AY&SY`)

// checkFormat names a format that is known and not read, which would otherwise be blamed on its encoding.
func checkFormat(content *bufio.Reader) error {
	head, _ := content.Peek(16)
	if bzip2Magic.Match(head) {
		return mongoerr.New(mongoerr.FailedToParse, "the file is compressed with bzip2; unpack it first, with bzip2 -d")
	}
	for _, format := range unreadFormats {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return mongoerr.New(mongoerr.FailedToParse, "%s", format.refusal)
		}
	}
	return nil
}

// IsBundle reports whether a source's content is a zip or a tar file.
func IsBundle(content *bufio.Reader) bool {
	const tarMagicAt = 257
	head, _ := content.Peek(tarMagicAt + len("ustar\x00"))
	tarMagic := string(head[min(len(head), tarMagicAt):])
	if tarMagic != "ustar\x00" && tarMagic != "ustar " {
		return isZip(content)
	}
	return bytes.Contains(head, make([]byte, 8)) // text may say "ustar " there by chance, but has no padding of zeros
}

func isZip(content *bufio.Reader) bool {
	head, _ := content.Peek(4)
	return string(head) == "PK\x03\x04"
}

// EachMember passes the files of a bundle to visit, in order, without unpacking any to disk.
// It leaves out hidden files, such as the twins that macOS adds.
func (s Source) EachMember(content *bufio.Reader, visit func(name string, member Source) error) error {
	offer := func(name string, r io.Reader) error {
		name = strings.ReplaceAll(name, `\`, "/") // as some of Windows' tools write it
		if strings.HasPrefix(path.Base(name), ".") || strings.HasSuffix(name, "/") {
			return nil
		}
		return Within(name, visit(name, Source{Reader: r, Extension: Extension(name)}))
	}
	if isZip(content) {
		return s.eachOfZip(offer)
	}
	for members := tar.NewReader(content); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, content) // gzip's checksum comes last
			return err
		}
		if err != nil {
			return damagedBundle("tar", err)
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		if err := offer(header.Name, members); err != nil {
			return err
		}
	}
}

func (s Source) eachOfZip(visit func(name string, r io.Reader) error) error {
	file, isFile := s.Reader.(io.ReaderAt)
	if !isFile || s.Size == 0 {
		return mongoerr.New(mongoerr.FailedToParse,
			"a zip file cannot be read as a stream; give its path, or unpack it")
	}
	bundle, err := zip.NewReader(file, s.Size)
	if err != nil {
		return damagedBundle("zip", err)
	}
	for _, member := range bundle.File {
		if member.Name == "[Content_Types].xml" || member.Name == "META-INF/manifest.xml" {
			return mongoerr.New(mongoerr.FailedToParse, "the file is an Excel or other office workbook; save it as CSV")
		}
	}
	for _, member := range bundle.File {
		const encrypted = 1
		if member.Flags&encrypted != 0 {
			return mongoerr.New(mongoerr.FailedToParse, "the zip file has a password; unpack it first")
		}
		r, err := member.Open()
		if err != nil {
			return damagedBundle("zip", err)
		}
		if err := errors.Join(visit(member.Name, r), r.Close()); err != nil {
			return err
		}
	}
	return nil
}

func damagedBundle(format string, cause error) error {
	return mongoerr.New(mongoerr.FailedToParse,
		"the %s file is cut short or damaged (%v); copy it again", format, cause)
}
