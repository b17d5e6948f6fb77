package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/reckon/reckon/reconcile/record/internal/fields"
	"github.com/reckon/reckon/reconcile/record/internal/format"
)

// Stdin is the path, and then the source, of standard input.
const Stdin = "-"

const (
	// slice is how many lines are read between looks, so that a long record shows before all of it is in.
	slice = 4000
	// settleTime is how long a file must lie still before its unfinished end is taken for its end.
	settleTime = 2 * time.Second
	edgeSize   = 256
)

// A File is a record on disk or in a pipe, which may still be growing. It is only ever read.
type File struct {
	*Record
	path    string
	options fields.Options
	// file is nil until it exists.
	file *os.File

	// Plain JSON Lines are read as they grow. edges is the start and the end of
	// what was read: if those have changed, the file was rewritten.
	tail  *format.Tail
	edges [2][]byte
	size  int64
	// Any other format is read again whole when its stamp changes, and not before again.
	stamp string
	again time.Time
	pipe  *pipe

	filler  filler
	started bool
	err     error
}

// Open opens a record without reading it. Its source is its absolute path. A file that does not exist
// yet is an error to [File.ReadAll], and is waited for by [File.Poll].
func Open(path string, options Options) (*File, error) {
	compiled, err := options.compile()
	if err != nil {
		return nil, err
	}
	f := &File{Record: New(Stdin), path: "standard input", options: compiled, file: os.Stdin}
	if path == Stdin {
		return f, nil
	}
	if f.source, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	f.path, f.file = path, nil
	if err := f.open(); err != nil && !errors.Is(err, fs.ErrNotExist) {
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
	_ = f.Close() // it was only read
	f.file, f.tail, f.stamp = file, nil, ""
	return nil
}

func (f *File) failure(err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read %s: %w", f.path, err)
}

// Close releases the file.
func (f *File) Close() error {
	if f.pipe != nil {
		f.pipe.stop()
	}
	if f.file == nil || f.file == os.Stdin {
		return nil
	}
	return f.file.Close()
}

// ReadAll reads a record that is taken to be complete.
func (f *File) ReadAll() error {
	if f.file == nil {
		if err := f.open(); err != nil {
			return f.failure(err)
		}
	}
	if info, err := f.file.Stat(); err == nil && info.Mode().IsRegular() {
		f.Modified = info.ModTime()
	}
	defer f.shed()
	return f.failure(format.NewParser(&filler{Record: f.Record}, f.options).Read(f.file))
}

// Poll reads some of what is new, and sets Behind if there is more. A half-written
// last line waits. A replaced or rewritten file is read from its start, and what
// the old one held is kept.
func (f *File) Poll(now time.Time) error {
	// What was there at the start did not arrive now.
	if !f.started {
		now = time.Time{}
	}
	err := f.poll(now)
	f.started = f.started || !f.Behind
	return f.failure(err)
}

func (f *File) poll(arrived time.Time) error {
	if f.Awaited = false; f.file == nil {
		if err := f.open(); errors.Is(err, fs.ErrNotExist) {
			f.Awaited = true
			return nil
		} else if err != nil {
			return err
		}
	}
	opened, err := f.file.Stat()
	if err != nil {
		return err
	}
	if !opened.Mode().IsRegular() {
		if f.pipe == nil {
			f.pipe = startPipe(f.file, f.options)
		}
		return f.pipe.drain(f.Record)
	}
	if err = f.catchUp(opened, arrived); f.Behind || f.source == Stdin {
		return err
	}
	// A missing file is between rotations.
	if current, statErr := os.Stat(f.path); statErr == nil && current.Mode().IsRegular() && !os.SameFile(opened, current) {
		if err = f.open(); err == nil {
			err = f.catchUp(current, arrived)
		}
	}
	return err
}

func (f *File) catchUp(info fs.FileInfo, arrived time.Time) error {
	// "pending" and "success" are of one length, so an edit need not move anything.
	editedInPlace := info.Size() == f.size && !info.ModTime().Equal(f.Modified)
	f.Modified, f.size, f.filler.arrived = info.ModTime(), info.Size(), arrived
	growing := time.Since(info.ModTime()).Abs() < settleTime
	stamp := fmt.Sprint(info.Size(), info.ModTime().UnixNano(), growing)
	changed := stamp != f.stamp
	if f.tail != nil && changed && (editedInPlace || f.tail.Unsure() || f.rewritten(info.Size())) {
		f.tail = nil
	}
	if f.tail == nil && (!changed || time.Now().Before(f.again)) {
		return f.err
	}
	if f.stamp = stamp; f.tail == nil {
		f.restart()
		f.filler.Record, f.filler.replaying = f.Record, true
		parser := format.NewParser(&f.filler, f.options)
		if f.tail, f.err = parser.Tail(f.file), nil; f.tail == nil {
			return f.readWhole(parser, growing)
		}
	}
	if f.err == nil && (changed || f.Behind) {
		f.Behind, f.err = f.tail.Read(slice)
		f.edges, f.filler.replaying = f.readEdges(), f.filler.replaying && f.Behind
	}
	return f.err
}

func (f *File) readWhole(parser *format.Parser, growing bool) error {
	began := time.Now()
	parser.Growing, f.Behind = growing, false
	// A file that is being written is often wrong for a moment. It is read again once it lies still.
	if err := parser.Read(io.NewSectionReader(f.file, 0, math.MaxInt64)); !growing {
		f.err = err
	}
	f.again = time.Now().Add(4 * time.Since(began).Truncate(10*time.Millisecond))
	return f.err
}

func (f *File) readEdges() (edges [2][]byte) {
	size := min(f.tail.Offset(), edgeSize)
	for i, at := range []int64{0, f.tail.Offset() - size} {
		edges[i] = make([]byte, size)
		n, _ := f.file.ReadAt(edges[i], at) // a short read is a change too
		edges[i] = edges[i][:n]
	}
	return edges
}

func (f *File) rewritten(size int64) bool {
	now := f.readEdges()
	return !bytes.Equal(now[0], f.edges[0]) || !bytes.Equal(now[1], f.edges[1]) || size < f.tail.Offset()
}
