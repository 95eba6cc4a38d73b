package input

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Options say what a reader keeps. workload.ReadOptions describes the fields.
type Options struct {
	Collection string
	MaxCount   int
	MaxBytes   int64
	Progress   func(read, total int64)
}

// A Source is a stream, and what its file's name and size add.
type Source struct {
	io.Reader
	Extension string // in lower case, less any .gz
	Size      int64  // 0 if unknown
}

// Extension returns that of a file's name, in lower case, less any .gz.
func Extension(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

// Stream returns the source for a reader. One that knows its size, as a bytes.Reader does, may hold a zip file.
func Stream(r io.Reader) Source {
	s := Source{Reader: r}
	switch sized := r.(type) {
	case interface{ Size() int64 }:
		s.Size = sized.Size()
	case *os.File:
		if info, err := sized.Stat(); err == nil && info.Mode().IsRegular() {
			s.Size = info.Size()
		}
	}
	return s
}

// WithFile opens a file for read, and puts its path before any error.
func WithFile[T any](path string, read func(Source) (*T, error)) (*T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	s := Stream(file)
	s.Extension = Extension(path)
	result, err := read(s)
	return result, Within(path, err)
}

// Open returns the source's content, unzipped. progress may be nil.
func (s Source) Open(ctx context.Context, progress func(read, total int64)) (*bufio.Reader, error) {
	content, err := Unzip(ctx, Watch(ctx, s, func(read int64) {
		if progress != nil {
			progress(read, s.Size)
		}
	}))
	if err != nil {
		return nil, err
	}
	return content, checkFormat(content)
}
