package record

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// maxLine leaves room for a claim with the largest calldata that a node accepts.
const maxLine = 8 << 20

const tailSize = 256

// A File is a record on disk, which may still be growing. It is only ever read.
type File struct {
	*Record
	path string
	file *os.File
	in   *bufio.Reader

	offset int64
	lines  int
	// partial is a last line without its newline, and taken is set once it has been added.
	partial []byte
	taken   bool
	started bool
	// tail is the last bytes read. If they have changed or moved, the file was rewritten.
	tail []byte
}

// Open opens a record without reading it. Its source is its absolute path.
func Open(path string) (*File, error) {
	source, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &File{Record: New(source), path: path}
	if err := f.open(); err != nil {
		return nil, f.failure(err)
	}
	return f, nil
}

func (f *File) open() error {
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return errors.Join(errors.New("it is a folder"), file.Close())
	}
	if f.file != nil {
		_ = f.file.Close() // it was only read
	}
	f.file, f.in = file, bufio.NewReaderSize(file, 64<<10)
	f.offset, f.lines, f.partial, f.tail, f.taken, f.Rejected = 0, 0, nil, nil, false, nil
	return nil
}

func (f *File) failure(err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	return fmt.Errorf("cannot read %s: %w", f.path, err)
}

// Close releases the file.
func (f *File) Close() error { return f.file.Close() }

// ReadAll reads a record that is taken to be complete.
func (f *File) ReadAll() error {
	if err := f.read(time.Time{}); err != nil {
		return err
	}
	f.add(time.Time{})
	return nil
}

// Poll reads what was appended since the last call. A half-written last line
// waits. A replaced or rewritten file is read from its start, and what the old
// one held is kept.
func (f *File) Poll(now time.Time) error {
	if !f.started {
		f.started, now = true, time.Time{}
	}
	opened, err := f.file.Stat()
	if err != nil {
		return f.failure(err)
	}
	restart := f.rewritten(opened)
	if !restart {
		if err := f.read(now); err != nil {
			return err
		}
		// A missing file is between rotations.
		current, err := os.Stat(f.path)
		restart = err == nil && current.Mode().IsRegular() && !os.SameFile(opened, current)
	}
	if restart {
		if err := f.open(); err != nil {
			return f.failure(err)
		}
		if err := f.read(now); err != nil {
			return err
		}
	}
	if !f.taken && jsontext.Value(bytes.TrimPrefix(f.partial, []byte("\ufeff"))).IsValid() {
		f.add(now)
	}
	return nil
}

func (f *File) rewritten(info fs.FileInfo) bool {
	if !info.Mode().IsRegular() {
		return false
	}
	now := make([]byte, len(f.tail))
	_, err := f.file.ReadAt(now, f.offset-int64(len(now)))
	return err != nil || !bytes.Equal(now, f.tail)
}

func (f *File) read(arrived time.Time) error {
	for {
		chunk, err := f.in.ReadSlice('\n')
		if f.offset == 0 && (bytes.HasPrefix(chunk, []byte{0xff, 0xfe}) || bytes.HasPrefix(chunk, []byte{0xfe, 0xff})) {
			return f.failure(errors.New("it is UTF-16; save it as UTF-8"))
		}
		f.offset += int64(len(chunk))
		if len(chunk) > 0 {
			f.tail = append(f.tail[:0], chunk[max(0, len(chunk)-tailSize):]...)
		}
		if f.taken && len(bytes.TrimSpace(chunk)) > 0 {
			f.partial, f.taken = f.partial[:0], false // the writer never ended the line before
		}
		if len(f.partial) <= maxLine {
			f.partial = append(f.partial, chunk...)
		}
		switch {
		case err == nil:
			f.add(arrived)
			f.lines, f.partial, f.taken = f.lines+1, f.partial[:0], false
		case errors.Is(err, io.EOF):
			return nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return f.failure(err)
		}
	}
}

func (f *File) add(arrived time.Time) {
	switch {
	case f.taken:
	case len(f.partial) > maxLine:
		f.Reject(f.lines+1, fmt.Sprintf("the line is longer than %d MiB", maxLine>>20))
	default:
		f.Add(f.lines+1, f.partial, arrived)
	}
	f.taken = true
}
