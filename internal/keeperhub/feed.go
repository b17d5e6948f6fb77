package keeperhub

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/reconcile/record"
)

const (
	// followEvery costs 6 of a key's 100 requests a minute while nothing happens.
	followEvery = 10 * time.Second
	// firstSpan is how far back an account is read when it is first followed.
	firstSpan = 30 * 24 * time.Hour
)

// A Feed follows an account, by importing it again and again into a record in the state folder.
type Feed struct {
	*record.File

	im      *Import
	path    string
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	polled  bool

	mu sync.Mutex
	// current is set while the last import ended well.
	current bool
	notes   []string
	err     error
}

// Follow opens the account's record. ctx bounds all of the feed's requests.
func Follow(ctx context.Context, im *Import, home string) (*Feed, error) {
	// The name tells accounts apart, and gives nothing of the key away.
	account := sha256.Sum256([]byte(im.Client.base.String() + "\x00" + im.Client.key))
	path := filepath.Join(home, fmt.Sprintf("keeperhub-%x.jsonl", account[:4]))
	created, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer created.Close()
	file, err := record.Open(path, record.Options{})
	if err != nil {
		return nil, err
	}
	f := &Feed{File: file, im: im, path: path}
	f.ctx, f.stop = context.WithCancel(ctx)
	return f, nil
}

// sync opens the file each time, so that consoles on one account take turns.
func (f *Feed) sync() error {
	ledger, err := OpenLedger(f.path)
	for errors.Is(err, errBusy) && wait.For(f.ctx, 200*time.Millisecond) {
		ledger, err = OpenLedger(f.path)
	}
	var t Tally
	if err == nil {
		if f.im.Since.IsZero() && ledger.newest().IsZero() {
			f.im.Since = f.im.Client.now().Add(-firstSpan)
		}
		t, err = f.im.Run(f.ctx, ledger)
		if err = errors.Join(err, ledger.Close()); err == nil {
			f.im.Since = time.Time{}
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.current = err == nil && t.Missing == 0
	f.notes = t.Notes
	f.err = nil
	if err != nil {
		f.err = fmt.Errorf("cannot import from KeeperHub: %w", err)
	}
	return f.err
}

// ReadAll imports once, and reads the record.
func (f *Feed) ReadAll() error {
	if err := f.sync(); err != nil {
		return err
	}
	err := f.File.ReadAll()
	f.Partial = !f.current
	f.Notes = f.notes
	f.Modified = time.Time{}
	return err
}

// Poll reads what has been imported, and keeps importing in the background.
func (f *Feed) Poll(now time.Time) error {
	f.mu.Lock()
	current := f.current
	notes := f.notes
	failure := f.err
	f.mu.Unlock()
	if !f.polled {
		f.polled = true
		f.running.Go(func() {
			for ok := true; ok; ok = wait.For(f.ctx, followEvery) {
				_ = f.sync() // Poll reports it
			}
		})
	}
	err := f.File.Poll(now)
	f.Partial, f.Notes = !current, notes
	if !current && failure == nil && len(notes) == 0 {
		f.Notes = []string{"importing from KeeperHub…"}
	}
	return errors.Join(err, failure)
}

// Close stops importing.
func (f *Feed) Close() error {
	f.stop()
	f.running.Wait()
	return f.File.Close()
}
