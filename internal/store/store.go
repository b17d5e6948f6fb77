// Package store keeps verdicts, their evidence and the progress of sweeps in
// SQLite. Several processes may share one store.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/reckon/reckon/internal/store/sqlite"
)

// A migration's number is the schema version that it leads to. Never edit a released one.
//
//go:embed migrations/*.sql
var migrations embed.FS

const (
	fileName = "reckon.db"
	// maxLookups is how many run at once. Each needs a connection, which has its own cache and is expensive to open.
	maxLookups = 3
)

// A Store is safe for concurrent use.
type Store struct {
	db   *sql.DB
	path string
	// writing queues this process's writers, which SQLite would make poll.
	writing  sync.Mutex
	verdicts groupCommit
	// lookupSlots limits the look-ups by keys to maxLookups.
	lookupSlots chan struct{}
}

// Open opens the store in a folder, creating and migrating it as needed. One
// written by a newer version is refused untouched.
func Open(dir string) (*Store, error) { return openAs(dir, sqlite.Fast) }

// OpenDurable is Open for a process whose writes must outlast a power cut.
func OpenDurable(dir string) (*Store, error) { return openAs(dir, sqlite.Durable) }

func openAs(dir string, d sqlite.Durability) (*Store, error) {
	s := &Store{path: filepath.Join(dir, fileName), lookupSlots: make(chan struct{}, maxLookups)}
	err := sqlite.Open(s.path, d, func(db *sql.DB) error {
		s.db = db
		db.SetMaxIdleConns(maxLookups + 2)
		return s.migrate()
	})
	if err != nil {
		return nil, fmt.Errorf("cannot open the store %s: %w", s.path, err)
	}
	return s, nil
}

func (s *Store) migrate() error {
	steps, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	version, err := s.version()
	if err != nil {
		return err
	}
	if version > len(steps) {
		return fmt.Errorf("it has format %d, and this reckon knows only up to %d: upgrade reckon", version, len(steps))
	}
	if version == len(steps) {
		return nil
	}
	if _, err := s.db.Exec("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	return s.write(func(tx *sql.Tx) error {
		for _, step := range steps[version:] {
			script, err := migrations.ReadFile(step)
			if err != nil {
				return err
			}
			if _, err := tx.Exec(string(script)); err != nil {
				return fmt.Errorf("%s: %w", step, err)
			}
		}
		_, err := tx.Exec(fmt.Sprintf("PRAGMA user_version = %d", len(steps)))
		return err
	})
}

// Close releases the store.
func (s *Store) Close() error { return s.db.Close() }

// Path is the database file.
func (s *Store) Path() string { return s.path }

// version is the store's format.
func (s *Store) version() (version int, err error) {
	err = s.db.QueryRow("PRAGMA user_version").Scan(&version)
	return version, err
}

// Verify checks the file's structure, and counts its verdicts.
func (s *Store) Verify(ctx context.Context) (verdicts int, err error) {
	var finding string
	if err := s.db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&finding); err != nil {
		return 0, err
	}
	if finding != "ok" {
		return 0, errors.New(finding)
	}
	err = s.db.QueryRowContext(ctx, "SELECT count(*) FROM verdicts").Scan(&verdicts)
	return verdicts, err
}

func (s *Store) write(change func(*sql.Tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return sqlite.Explain(s.path, s.transact(change))
}

func (s *Store) transact(change func(*sql.Tx) error) error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // the first error is the one that explains
		return err
	}
	return tx.Commit()
}

func (s *Store) exec(query string, args ...any) error {
	return s.write(func(tx *sql.Tx) error {
		_, err := tx.Exec(query, args...)
		return err
	})
}

func (s *Store) each(query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := s.db.Query(query, args...)
	if err != nil {
		return sqlite.Explain(s.path, err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return sqlite.Explain(s.path, rows.Err())
}
