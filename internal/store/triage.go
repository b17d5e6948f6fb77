package store

import (
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/triage"
)

// fingerprintMark separates a subject's content from its fingerprint, which share the content column.
const fingerprintMark = "/"

type triageLog struct {
	*Store
	seen int64
}

// Triage is the store's log of acknowledgements, for one reader.
func (s *Store) Triage() triage.Log { return &triageLog{Store: s} }

func (*triageLog) Scope(source string) string { return source }

func (l *triageLog) Append(events []triage.Event) error {
	err := l.write(func(tx *sql.Tx) error {
		insert, err := tx.Prepare("INSERT INTO triage VALUES (NULL,?,?,?,?,?,?,?,?,?)")
		if err != nil {
			return err
		}
		defer insert.Close()
		for _, e := range events {
			content := strings.TrimSuffix(e.Content+fingerprintMark+e.Fingerprint, fingerprintMark)
			_, err := insert.Exec(e.Source, e.ID, e.TxHash[:], e.Verdict, e.Undo,
				e.Note.Note, e.By, e.At.Unix(), content)
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot save the acknowledgement in %s: %w", l.path, err)
	}
	return nil
}

func (l *triageLog) News() (events []triage.Event, whole bool, err error) {
	last := l.seen
	err = l.each("SELECT * FROM triage WHERE number > ? ORDER BY number", []any{l.seen}, func(rows *sql.Rows) error {
		var e triage.Event
		var hash []byte
		var at int64
		var content string
		err := rows.Scan(&last, &e.Source, &e.ID, &hash, &e.Verdict, &e.Undo, &e.Note.Note, &e.By, &at, &content)
		e.TxHash = common.BytesToHash(hash)
		e.At = time.Unix(at, 0).UTC()
		e.Content, e.Fingerprint, _ = strings.Cut(content, fingerprintMark)
		events = append(events, e)
		return err
	})
	if err != nil {
		return nil, false, fmt.Errorf("cannot read the acknowledgements in %s: %w", l.path, err)
	}
	l.seen = last
	return events, false, nil
}
