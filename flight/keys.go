package flight

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/reckon/reckon/internal/render/show"
)

// A keyNote is what Options.Keys remembers of a key.
type keyNote struct {
	Dir  string  `json:"dir"`
	Last *pledge `json:"last,omitzero"`
}

func (w *Writer) keyPath() string {
	return filepath.Join(w.options.Keys, show.Hex(w.log.agent)+".json")
}

func (w *Writer) noteKey(last *pledge) error {
	if w.options.Keys == "" {
		return nil
	}
	return writeValue(w.keyPath(), keyNote{w.log.dir, last})
}

// claimKey returns the key's last pledge, unless its log is another than this. A log may be moved, but not copied.
func (w *Writer) claimKey() (last *pledge, unlock func(), err error) {
	if w.options.Keys == "" {
		return nil, func() {}, nil
	}
	if err := os.MkdirAll(w.options.Keys, 0o700); err != nil {
		return nil, nil, err
	}
	lock := flock.New(w.keyPath() + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, nil, err
	}
	unlock = func() { _ = lock.Close() } // the lock dies with the process in any case
	var note keyNote
	found, err := readValue(w.keyPath(), &note)
	switch {
	case err != nil || !found:
	case w.keeps(note.Dir) && !sameFolder(note.Dir, w.log.dir):
		const format = "one key keeps one log, and %s keeps the one in %s: " +
			"a second would sign each batch index twice. Record there, or use a new key"
		err = fmt.Errorf(format, show.Hex(w.log.agent), note.Dir)
	case note.Last != nil && !w.keeps(w.log.dir):
		const format = "one key keeps one log, and %s has signed batches of one that was in %s: " +
			"a new one would sign their indexes again. Restore it, or use a new key"
		err = fmt.Errorf(format, show.Hex(w.log.agent), note.Dir)
	}
	if err != nil {
		unlock()
		return nil, nil, err
	}
	return note.Last, unlock, nil
}

func (w *Writer) keeps(dir string) bool {
	l, err := Open(dir)
	return !errors.Is(err, ErrNoLog) && (err != nil || l.agent == w.log.agent)
}

func sameFolder(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
