package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
)

// None is a store for where there is no disk. Every read finds nothing, and every write fails.
func None() *Store {
	return &Store{db: sql.OpenDB(nothing{}), path: "(none)", looking: make(chan struct{}, lookups)}
}

var errNone = errors.New("nothing is kept here")

// nothing is None's driver, its connection, and the rows of any query.
type nothing struct{}

func (n nothing) Driver() driver.Driver                        { return n }
func (n nothing) Open(string) (driver.Conn, error)             { return n, nil }
func (n nothing) Connect(context.Context) (driver.Conn, error) { return n, nil }
func (nothing) Prepare(string) (driver.Stmt, error)            { return nil, errNone }
func (nothing) Begin() (driver.Tx, error)                      { return nil, errNone }
func (nothing) Columns() []string                              { return nil }
func (nothing) Next([]driver.Value) error                      { return io.EOF }
func (nothing) Close() error                                   { return nil }

func (n nothing) QueryContext(context.Context, string, []driver.NamedValue) (driver.Rows, error) {
	return n, nil
}
