// Package lines reads and durably writes append-only files of lines.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
)

// maxLine bounds the memory that a damaged file can take.
const maxLine = 64 << 20

// A Line is valid until the next is read.
type Line struct {
	Text   []byte
	Offset int64
	// Torn is set on a last line that lacks its newline.
	Torn bool
}

// Scan yields the lines from an offset. An error ends it.
func Scan(file *os.File, from int64) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		in := bufio.NewScanner(io.NewSectionReader(file, from, math.MaxInt64-from))
		in.Buffer(make([]byte, 64<<10), maxLine)
		in.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			if i := bytes.IndexByte(data, '\n'); i >= 0 {
				return i + 1, data[:i+1], nil
			}
			if atEOF && len(data) > 0 {
				return len(data), data, nil
			}
			return 0, nil, nil
		})
		for in.Scan() {
			text, whole := bytes.CutSuffix(in.Bytes(), []byte("\n"))
			if !yield(Line{text, from, !whole}, nil) {
				return
			}
			from += int64(len(in.Bytes()))
		}
		if err := in.Err(); err != nil {
			yield(Line{}, fmt.Errorf("cannot read %s from byte %d: %w", file.Name(), from, err))
		}
	}
}

// Near bisects a file whose lines are in order. It returns the start of a line
// that is not far before the last for which early holds, or 0.
func Near(file *os.File, early func(text []byte) bool) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	lo := int64(0)
	for hi := info.Size(); hi-lo > 64<<10; {
		middle := lo + (hi-lo)/2
		line, err := after(file, middle)
		switch {
		case err != nil:
			return 0, err
		case line != nil && line.Offset < hi && early(line.Text):
			lo = line.Offset
		default:
			hi = middle
		}
	}
	return lo, nil
}

// after is the first whole line that starts beyond an offset, or nil.
func after(file *os.File, offset int64) (*Line, error) {
	for line, err := range Scan(file, offset) {
		if err != nil {
			return nil, err
		}
		if line.Offset > offset && !line.Torn {
			return &line, nil
		}
	}
	return nil, nil
}

// OpenToAppend creates the file if need be, for its owner alone.
func OpenToAppend(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err := SyncDir(filepath.Dir(path)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Append adds a line, and returns once it is on disk.
func Append(file *os.File, text []byte) error {
	if _, err := file.Write(append(text, '\n')); err != nil {
		return err
	}
	return file.Sync()
}

// Mend gives take each line from an offset, and leaves the file ending in a whole
// one. What an unfinished write leaves, which is a last line without its newline or
// a hole of zero bytes, is moved with all after it to a file beside this one. Any
// other line that take refuses is an error. So is one from atEnd, and the file is then untouched.
func Mend(file *os.File, from int64, take func(text []byte) error, atEnd func() error) error {
	for line, err := range Scan(file, from) {
		if err != nil {
			return err
		}
		refusal := take(line.Text)
		if refusal == nil && !line.Torn {
			continue
		}
		if !line.Torn && bytes.IndexByte(line.Text, 0) < 0 {
			return refusal
		}
		if err := atEnd(); err != nil {
			return err
		}
		if refusal == nil {
			return Append(file, nil)
		}
		return setAside(file, line.Offset)
	}
	// A killed writer's last lines may not have reached the disk.
	return errors.Join(atEnd(), file.Sync())
}

func setAside(file *os.File, from int64) error {
	aside, err := OpenToAppend(file.Name() + ".torn")
	if err != nil {
		return err
	}
	defer aside.Close()
	if _, err := io.Copy(aside, io.NewSectionReader(file, from, math.MaxInt64-from)); err != nil {
		return err
	}
	if err := Append(aside, nil); err != nil {
		return err
	}
	if err := file.Truncate(from); err != nil {
		return err
	}
	return file.Sync()
}

// Replace writes a small file whole or not at all, and returns once it is on disk. The caller must be its only writer.
func Replace(path string, text []byte) error {
	file, err := os.OpenFile(path+".tmp", os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(Append(file, text), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// Remove deletes a file that may not exist.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// SyncDir makes a folder's list of names durable.
func SyncDir(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
