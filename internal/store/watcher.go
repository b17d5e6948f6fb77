package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
)

// A watcher writes its status every Heartbeat, and is taken for dead after a few are missed.
const (
	Heartbeat     = time.Second
	heartbeatLost = 10 * Heartbeat
)

// A Watcher is the last status that reckon watch saved.
type Watcher struct {
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
	Seen    time.Time `json:"seen"`
	// Stopped is set if it ended cleanly.
	Stopped bool `json:"stopped"`
	// Setup is equal for watchers that do the same work, and Instances are the chains that it does it on.
	Setup     string           `json:"setup"`
	Instances []int64          `json:"lineages"`
	Records   []string         `json:"records"`
	Wallets   []common.Address `json:"wallets"`
	// Lag is the most blocks by which a sweep trails its chain's head.
	Lag uint64 `json:"lag"`
	// Uncovered counts the blocks in its sweeps' gaps.
	Uncovered uint64 `json:"uncovered"`
	// Online is set while every endpoint answers, every sweep goes on and every execution can be checked.
	Online      bool     `json:"online"`
	Queued      int      `json:"queued"`
	Undelivered int      `json:"undelivered"`
	Problems    []string `json:"problems"`
}

// Running is false for nil.
func (w *Watcher) Running(now time.Time) bool {
	return w != nil && !w.Stopped && now.Sub(w.Seen).Abs() < heartbeatLost
}

// LockWatcher makes this process the store's one watcher, until it closes the lock or dies.
func (s *Store) LockWatcher(ctx context.Context) (io.Closer, error) {
	// The previous watcher may be just exiting.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	lock := flock.New(s.path + ".watch")
	_, err := lock.TryLockContext(ctx, 50*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		const advice = "give one of them all the records and wallets, or this one its own RECKON_HOME"
		return nil, fmt.Errorf("another reckon watch is running on %s: %s", s.path, advice)
	}
	if err != nil {
		return nil, err
	}
	return lock, nil
}

// SaveWatcher replaces the status.
func (s *Store) SaveWatcher(w *Watcher) error {
	text, err := json.Marshal(w, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return s.exec("INSERT OR REPLACE INTO watcher VALUES (1, ?)", string(text))
}

// Watcher returns nil if none has ever run.
func (s *Store) Watcher() (w *Watcher, err error) {
	err = s.each("SELECT status FROM watcher", nil, func(rows *sql.Rows) error {
		var text sql.RawBytes
		if err := rows.Scan(&text); err != nil {
			return err
		}
		return json.Unmarshal(text, &w)
	})
	return w, err
}

// WatchedSince is when a subject was first watched, which is now if it never has been.
func (s *Store) WatchedSince(subject string, now time.Time) (since time.Time, err error) {
	const insertOrKeep = "INSERT INTO noted VALUES (?, ?) ON CONFLICT DO UPDATE SET value = value RETURNING value"
	var millis int64
	err = s.write(func(tx *sql.Tx) error {
		return tx.QueryRow(insertOrKeep, "since "+subject, now.UnixMilli()).Scan(&millis)
	})
	return time.UnixMilli(millis), err
}

// Bookmark is the block from which an agent has yet to be dealt with, or nil.
func (s *Store) Bookmark(instance int64, agent common.Address) (block *uint64, err error) {
	const query = "SELECT block FROM bookmarks WHERE lineage = ? AND agent = ?"
	err = s.each(query, []any{instance, agent[:]}, func(rows *sql.Rows) error { return rows.Scan(&block) })
	return block, err
}

// SetBookmark moves it.
func (s *Store) SetBookmark(instance int64, agent common.Address, block uint64) error {
	return s.exec("INSERT OR REPLACE INTO bookmarks VALUES (?,?,?)", instance, agent[:], int64(block))
}

// WasWatched reports whether WatchedSince has been asked about a subject.
func (s *Store) WasWatched(subject string) (bool, error) {
	since, err := s.Noted("since " + subject)
	return since != "", err
}
