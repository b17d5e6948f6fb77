// Package sqlite opens a database file that several processes share, and only its owner can read.
package sqlite

import (
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/reckon/reckon/internal/app/disk"
)

// A Durability is what a commit outlasts.
type Durability string

// The durabilities.
const (
	// Fast outlasts the process, and Durable a power cut too.
	Fast    Durability = "normal"
	Durable Durability = "full"
)

// Open creates the file if need be, and gives it to adopt while no other process
// is opening it. Transactions are immediate. If adopt fails, the database is closed.
func Open(path string, d Durability, adopt func(*sql.DB) error) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	return disk.Explain(open(path, d, adopt))
}

func open(path string, d Durability, adopt func(*sql.DB) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Switching to WAL does not wait for other connections, so first opens take turns.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	// SQLite gives its side files the database's mode, so that is set before it sees it.
	// Closing any handle on a database drops SQLite's locks, so an existing one is left alone.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	settings := "_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=synchronous(" + string(d) + ")"
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: settings}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return err
	}
	if err := adopt(db); err != nil {
		// Closing deletes the side files and so frees space, which would hide a full disk.
		err = Explain(path, err)
		return errors.Join(err, db.Close())
	}
	return nil
}

// SQLite's primary result codes, which are the low byte of its extended ones.
const (
	codeIOError  = 10
	codeFull     = 13
	codeCantOpen = 14
)

type codedError interface {
	error
	Code() int
}

// Explain wraps an error of the database at path in disk.ErrFull, if that is its cause.
func Explain(path string, err error) error {
	coded, ok := errors.AsType[codedError](err)
	if !ok {
		return err
	}
	switch coded.Code() & 0xff {
	case codeFull:
		return disk.Full(err)
	case codeIOError, codeCantOpen:
		// SQLite gives these when it cannot create or grow a side file, and drops the system's error.
		if disk.IsFull(filepath.Dir(path)) {
			return disk.Full(err)
		}
	}
	return err
}
