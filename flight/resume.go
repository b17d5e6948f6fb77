package flight

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/gofrs/flock"

	"github.com/reckon/reckon/flight/internal/lines"
	"github.com/reckon/reckon/internal/render/show"
)

// lockPatience outlasts a reader's look at the lock, and a writer that is just leaving.
const lockPatience = 500 * time.Millisecond

// A pledge is a header that is about to be signed, or has been.
type pledge struct {
	Header
	Scheme Scheme `json:"scheme"`
}

func (w *Writer) start(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	w.log = &Log{dir, crypto.PubkeyToAddress(w.key.PublicKey)}
	noted, unlock, err := w.claimKey()
	if err != nil {
		return err
	}
	defer unlock()
	if err := w.lockOrCreate(); err != nil {
		return err
	}
	var own *pledge
	if _, err := readValue(w.log.path(pledgeFile), &own); err != nil {
		return err
	}
	if w.batches, w.last, err = openValues[Batch](w.log, batchesFile); err != nil {
		return err
	}
	if w.last != nil && (w.last.Agent != w.log.agent || w.last.Verify() != nil) {
		return w.log.damaged("the last batch is not signed by the log's key")
	}
	if err := w.resumeSteps(); err != nil {
		return err
	}
	for _, p := range []*pledge{noted, own} {
		if err := w.honour(p); err != nil {
			return err
		}
	}
	if w.last == nil {
		return w.noteKey(nil)
	}
	return w.noteKey(&pledge{w.last.Header, w.last.Scheme})
}

func (w *Writer) lockOrCreate() error {
	l := w.log
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the log's folder: %w", err)
	}
	// A folder with other things in it keeps its mode. The files are private either way.
	if entries, err := os.ReadDir(l.dir); err == nil && len(entries) == 0 {
		if err := errors.Join(os.Chmod(l.dir, 0o700), lines.SyncDir(filepath.Dir(l.dir))); err != nil {
			return err
		}
	}
	var err error
	if w.lock, err = tryLock(l.path(writerLock)); err != nil {
		return err
	} else if w.lock == nil {
		return fmt.Errorf("%w in %s", ErrLocked, l.dir)
	}
	switch existing, err := Open(l.dir); {
	case errors.Is(err, ErrNoLog):
		for _, name := range []string{identityFile, stepsFile, batchesFile} {
			if _, err := os.Lstat(l.path(name)); err == nil {
				return fmt.Errorf("%s holds a %s that belongs to no flight log: choose another folder", l.dir, name)
			}
		}
		return writeValue(l.path(identityFile), identity{logFormat, Version, l.agent})
	case err != nil:
		return err
	case existing.agent != l.agent:
		return fmt.Errorf("the log in %s is signed by %s, and this key is that of %s: one log has one key",
			l.dir, show.Hex(existing.agent), show.Hex(l.agent))
	}
	return nil
}

// tryLock returns nil if another process holds the lock.
func tryLock(path string) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	lock := flock.New(path)
	if held, err := lock.TryLockContext(ctx, lockPatience/25); !held && ctx.Err() == nil {
		return nil, err
	} else if !held {
		return nil, nil
	}
	return lock, nil
}

// resumeSteps reads from the last sealed step to the end, so its cost does not grow with the log.
func (w *Writer) resumeSteps() (err error) {
	if w.steps, err = lines.OpenToAppend(w.log.path(stepsFile)); err != nil {
		return err
	}
	var from int64
	seeking := w.last != nil
	if seeking {
		w.next, w.head = w.last.LastSeq+1, w.last.Head
		if from, err = lines.Near(w.steps, before(w.last.LastSeq)); err != nil {
			return err
		}
	}
	err = lines.Mend(w.steps, from, func(text []byte) error {
		s, err := parseStep(text)
		switch sound := err == nil && s.intact(); {
		case seeking:
			seeking = !sound || s.Hash != w.last.Head
		case sound && s.Seq == w.next && s.Prev == w.head:
			if len(w.unsealed) == 0 {
				w.waiting = w.waitingSince(s.Time)
			}
			w.follow(s.Hash)
		default:
			return w.log.damaged(fmt.Sprintf("step %d is missing or altered", w.next))
		}
		return nil
	}, func() error {
		if seeking {
			return w.log.damaged(fmt.Sprintf("step %d, which is signed, is missing or altered", w.last.LastSeq))
		}
		return nil
	})
	w.durable = w.next
	return err
}

// waitingSince keeps a step's own time between the last seal and now, since it is only the agent's word.
func (w *Writer) waitingSince(stated time.Time) time.Time {
	if info, err := w.batches.Stat(); err == nil && stated.Before(info.ModTime()) {
		stated = info.ModTime()
	}
	return slices.MinFunc([]time.Time{stated, time.Now()}, time.Time.Compare)
}

// honour signs a header that was pledged and never stored, and refuses a log that has lost a pledged one.
func (w *Writer) honour(p *pledge) error {
	var next uint64
	if w.last != nil {
		next = w.last.Index + 1
	}
	switch {
	case p == nil, p.Index+1 < next, p.Index+1 == next && p.Header == w.last.Header:
		return nil
	case p.Index == next && w.coversUnsealed(p.Header):
		_, err := w.signAndStore(*p)
		return err
	}
	const format = "%w: this key has signed a batch %d that %s does not hold, so that is an old or cut copy. " +
		"Going on would sign the index twice: restore the whole log, or use a new key"
	return fmt.Errorf(format, ErrDamaged, p.Index, w.log.dir)
}

// coversUnsealed reports whether h is the header that the first unsealed steps would get.
func (w *Writer) coversUnsealed(h Header) bool {
	size := h.Size()
	return size > 0 && size <= uint64(len(w.unsealed)) && w.headerOf(w.unsealed[:size]) == h
}
