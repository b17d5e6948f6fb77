// Package ledger keeps a hub's batches, epochs and proofs, in SQLite or in PostgreSQL. Several hubs may share one.
package ledger

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/reckon/reckon/internal/store/sqlite"
)

// Migrations are in PostgreSQL's dialect, and their count is the schema's version. Never edit a released one.
//
//go:embed migrations/*.sql
var migrations embed.FS

var toSQLite = strings.NewReplacer("BIGINT", "INTEGER", "BYTEA", "BLOB")

const connections = 8

// ErrAbsent is returned for an agent or a proof that is not held.
var ErrAbsent = errors.New("it is not held")

// A Ledger is safe for concurrent use. A write that has returned outlasts a power cut.
type Ledger struct {
	session
	db   *sql.DB
	name string
	// writing queues this process's writers, which SQLite would make poll.
	writing sync.Mutex
}

// Open takes a postgres:// URL or a file's path, and creates and migrates the tables as needed.
func Open(ctx context.Context, where string) (l *Ledger, err error) {
	l = &Ledger{name: where}
	adopt := func(db *sql.DB) error {
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
		l.db, l.on = db, db
		return l.migrate(ctx)
	}
	switch scheme, _, isURL := strings.Cut(where, "://"); {
	case !isURL && !strings.Contains(where, "="):
		err = sqlite.Open(where, sqlite.Durable, adopt)
	case scheme == "postgres" || scheme == "postgresql":
		err = l.connect(where, adopt)
	default:
		return nil, errors.New("the hub's database is a file's path, or a URL that starts with postgres://")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the hub's database %s: %w", l.name, err)
	}
	return l, nil
}

func (l *Ledger) connect(url string, adopt func(*sql.DB) error) error {
	l.name = "in PostgreSQL"
	l.postgres = true
	c, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser quotes the URL, and cannot always find the password in a malformed one.
		const advice = "escape any special character in the password, or give that as PGPASSWORD"
		return errors.New("its URL cannot be read: " + advice)
	}
	l.name = fmt.Sprintf("%s at %s:%d", c.Database, c.Host, c.Port)
	if c.ConnectTimeout == 0 {
		c.ConnectTimeout = 10 * time.Second
	}
	db := stdlib.OpenDB(*c)
	if err := adopt(db); err != nil {
		return errors.Join(err, db.Close())
	}
	return nil
}

// Name says where the ledger is, with no password.
func (l *Ledger) Name() string { return l.name }

// Close releases the database.
func (l *Ledger) Close() error { return l.db.Close() }

func (l *Ledger) migrate(ctx context.Context) error {
	steps, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	err = l.write(ctx, func(tx session) error {
		if l.postgres {
			if err := tx.exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('reckon hub'))"); err != nil {
				return err
			}
		}
		if err := tx.exec(ctx, "CREATE TABLE IF NOT EXISTS hub_format (version BIGINT PRIMARY KEY)"); err != nil {
			return err
		}
		var version int
		if err := tx.row(ctx, "SELECT count(*) FROM hub_format").Scan(&version); err != nil {
			return err
		}
		if version > len(steps) {
			const text = "it has format %d, and this reckon knows only up to %d: upgrade reckon"
			return fmt.Errorf(text, version, len(steps))
		}
		for ; version < len(steps); version++ {
			text, err := migrations.ReadFile(steps[version])
			script := fmt.Sprintf("%s\nINSERT INTO hub_format VALUES (%d)", text, version+1)
			if !l.postgres {
				script = toSQLite.Replace(script)
			}
			if err := errors.Join(err, tx.exec(ctx, script)); err != nil {
				return fmt.Errorf("%s: %w", steps[version], err)
			}
		}
		return nil
	})
	if err != nil || l.postgres {
		return err
	}
	return l.exec(ctx, "PRAGMA journal_mode = WAL")
}

func (l *Ledger) write(ctx context.Context, change func(tx session) error) (err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	s := session{tx, l.postgres}
	if l.postgres {
		// A hub that freezes with a lock must not stop the others, and no server's default may weaken a commit.
		err = s.exec(ctx, `SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
			SET LOCAL idle_in_transaction_session_timeout = '10s';
			SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`)
	}
	if err == nil {
		err = change(s)
	}
	if err != nil {
		_ = tx.Rollback() // the first error is the one that explains
		return err
	}
	return tx.Commit()
}

// update makes one change, and reports whether it touched a row.
func (l *Ledger) update(ctx context.Context, query string, args ...any) (touched bool, err error) {
	err = l.write(ctx, func(tx session) error {
		result, err := tx.on.ExecContext(ctx, tx.bind(query), args...)
		if err != nil {
			return err
		}
		n, err := result.RowsAffected()
		touched = n > 0
		return err
	})
	return touched, err
}
