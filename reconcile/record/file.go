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
	path string
	// options are compiled from those that were given.
	given   Options
	options fields.Options
	// file is nil until it exists.
	file *os.File

	// parser is the one that reads the file now, and followed the last that did so line by line.
	parser, followed *format.Parser
	// Plain JSON Lines and logs are read as they grow. edges is the start and the end of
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
	f := &File{Record: New(Stdin), path: "standard input", given: options, options: compiled, file: os.Stdin}
	if path == Stdin {
		return f, nil
	}
	f.source, err = filepath.Abs(path)
	if err != nil {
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
	f.file = file
	f.tail = nil
	f.stamp = ""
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
	info, err := f.file.Stat()
	isRegular := err == nil && info.Mode().IsRegular()
	if isRegular {
		f.Modified = info.ModTime()
	}
	defer f.shed()
	err = format.NewParser(&filler{Record: f.Record}, f.options).Read(f.file)
	if err == nil && isRegular {
		f.suggestRule()
	}
	return f.failure(err)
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
	if f.file == nil {
		err := f.open()
		f.Awaited = errors.Is(err, fs.ErrNotExist)
		if f.Awaited {
			return nil
		}
		if err != nil {
			return err
		}
	}
	f.Awaited = false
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
	err = f.catchUp(opened, arrived)
	if f.Behind || f.source == Stdin {
		return err
	}
	// A missing file is between rotations.
	current, statErr := os.Stat(f.path)
	isRotated := statErr == nil && current.Mode().IsRegular() && !os.SameFile(opened, current)
	if !isRotated {
		return err
	}
	if err := f.open(); err != nil {
		return err
	}
	return f.catchUp(current, arrived)
}

func (f *File) catchUp(info fs.FileInfo, arrived time.Time) error {
	// "pending" and "success" are of one length, so an edit need not move anything.
	editedInPlace := info.Size() == f.size && !info.ModTime().Equal(f.Modified)
	f.Modified = info.ModTime()
	f.size = info.Size()
	f.filler.arrived = arrived
	growing := time.Since(info.ModTime()).Abs() < settleTime
	stamp := fmt.Sprint(info.Size(), info.ModTime().UnixNano(), growing)
	changed := stamp != f.stamp
	if f.tail != nil && changed && (editedInPlace || f.tail.Unsure() || f.rewritten(info.Size())) {
		f.tail = nil
	}
	if f.tail == nil && (!changed || time.Now().Before(f.again)) {
		return f.err
	}
	f.stamp = stamp
	if f.tail == nil {
		f.startAgain()
	}
	f.parser.Growing = growing
	if f.tail == nil {
		return f.readWhole(growing)
	}
	if f.err == nil && (changed || f.Behind) {
		f.Behind, f.err = f.tail.Read(slice)
		f.edges = f.readEdges()
		f.filler.replaying = f.filler.replaying && f.Behind
	}
	return f.err
}

// startAgain prepares to read the file from its start.
func (f *File) startAgain() {
	f.restart()
	f.err = nil
	f.filler.Record = f.Record
	f.filler.replaying = true
	parser := format.NewParser(&f.filler, f.options)
	f.tail = parser.Tail(f.file)
	if f.tail == nil {
		f.parser = parser
		return
	}
	parser.Succeed(f.followed)
	f.parser, f.followed = parser, parser
}

func (f *File) readWhole(growing bool) error {
	began := time.Now()
	f.Behind = false
	// A file that is being written is often wrong for a moment. It is read again once it lies still.
	err := f.parser.Read(io.NewSectionReader(f.file, 0, math.MaxInt64))
	if !growing {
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
