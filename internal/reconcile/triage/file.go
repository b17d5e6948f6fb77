package triage

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/reckon/reckon/internal/app/disk"
	"github.com/reckon/reckon/internal/render/safetext"
)

// A File is a log in JSON Lines, which a team can commit.
type File struct {
	path string
	// stamp is the file as it was last read.
	stamp string
}

// NewFile names one, which need not exist.
func NewFile(path string) *File { return &File{path: path} }

// Scope leaves out the folder, which differs from one checkout to the next.
func (f *File) Scope(source string) string { return filepath.Base(source) }

// News reads the whole file again if it has changed, since a merge may add lines anywhere.
func (f *File) News() (events []Event, whole bool, err error) {
	stamp := "missing"
	info, err := os.Stat(f.path)
	if err == nil {
		stamp = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	}
	if stamp == f.stamp {
		return nil, false, nil
	}
	events, err = f.read()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, false, fmt.Errorf("cannot read the acknowledgements: %w", err)
	}
	f.stamp = stamp
	return events, true, nil
}

func (f *File) read() (events []Event, err error) {
	lock := flock.New(f.path, flock.SetFlag(os.O_RDONLY))
	if err := lock.RLock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	text, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	return f.parse(text)
}

func (f *File) parse(text []byte) (events []Event, err error) {
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte("\ufeff"))) {
		number++
		var e Event
		line = bytes.TrimSpace(line)
		switch {
		case len(line) == 0 || line[0] == '#':
		case bytes.HasPrefix(line, []byte("<<<<<<<")):
			return nil, fmt.Errorf("%s has a merge conflict at line %d: keep both sides", f.path, number)
		case json.Unmarshal(line, &e) != nil || e.Source == "" || e.ID == "" || e.Verdict == "":
			const text = "line %d of %s is not an acknowledgement, which is JSON with a record, an id and a verdict"
			return nil, fmt.Errorf(text, number, f.path)
		default:
			events = append(events, e)
		}
	}
	return events, nil
}

// Append refuses a file that holds anything else, such as a record named by mistake.
func (f *File) Append(events []Event) error {
	if err := f.append(events); err != nil {
		return fmt.Errorf("cannot save the acknowledgement in %s: %w", f.path, disk.Explain(err))
	}
	return nil
}

func (f *File) append(events []Event) error {
	file, err := os.OpenFile(f.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	lock := flock.New(f.path)
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	old, err := os.ReadFile(f.path)
	if err == nil {
		_, err = f.parse(old)
	}
	if err != nil {
		return err
	}
	var text []byte
	if len(old) > 0 && old[len(old)-1] != '\n' {
		text = []byte("\n")
	}
	for _, e := range events {
		line, err := safetext.Marshal(e)
		if err != nil {
			return err
		}
		text = append(append(text, line...), '\n')
	}
	if _, err := file.Write(text); err != nil {
		return errors.Join(err, file.Truncate(int64(len(old))))
	}
	return file.Sync()
}
