package ledger

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"
)

// A session runs queries, with ? for each argument, on the database or in a transaction.
type session struct {
	on interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
		QueryRowContext(context.Context, string, ...any) *sql.Row
	}
	postgres bool
}

func (s session) bind(query string) string {
	if !s.postgres {
		return query
	}
	var bound []byte
	for i, part := range strings.Split(query, "?") {
		if i > 0 {
			bound = strconv.AppendInt(append(bound, '$'), int64(i), 10)
		}
		bound = append(bound, part...)
	}
	return string(bound)
}

func (s session) exec(ctx context.Context, query string, args ...any) error {
	_, err := s.on.ExecContext(ctx, s.bind(query), args...)
	return err
}

func (s session) row(ctx context.Context, query string, args ...any) *sql.Row {
	return s.on.QueryRowContext(ctx, s.bind(query), args...)
}

// all runs a query, and scans each row into an item.
func all[T any](
	ctx context.Context, s session, scan func(*sql.Rows, *T) error, query string, args ...any,
) (items []T, err error) {
	rows, err := s.on.QueryContext(ctx, s.bind(query), args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, rows.Err()
}

// rowsAtOnce keeps the number of different statements within what a connection caches.
const rowsAtOnce = 32

// insert runs a statement whose VALUES stands for the rows.
func (s session) insert(ctx context.Context, statement string, rows [][]any) error {
	for chunk := range slices.Chunk(rows, rowsAtOnce) {
		values := "VALUES " + repeated("("+repeated("?", len(chunk[0]))+")", len(chunk))
		if err := s.exec(ctx, strings.Replace(statement, "VALUES", values, 1), slices.Concat(chunk...)...); err != nil {
			return err
		}
	}
	return nil
}

func repeated(text string, n int) string { return strings.Repeat(","+text, n)[1:] }
