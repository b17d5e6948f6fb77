package store

import (
	"database/sql"
)

// Undelivered lists the events of one kind that a receiver has yet to get. A new receiver gets the whole outbox.
func (s *Store) Undelivered(receiver, kind string, limit int) ([]Event, error) {
	const query = `SELECT * FROM outbox
		WHERE kind = ? AND number > coalesce((SELECT taken FROM receivers WHERE id = ?), 0)
		ORDER BY number LIMIT ?`
	return s.events(query, kind, receiver, limit)
}

// MarkDelivered notes that a receiver has the events of a kind up to a number.
// all lists the receivers of that kind, and what they all have is dropped from the outbox.
func (s *Store) MarkDelivered(receiver, kind string, number int64, all []string) error {
	const lowerTo = "SELECT min(?, coalesce((SELECT taken FROM receivers WHERE id = ?), 0))"
	return s.write(func(tx *sql.Tx) error {
		if _, err := tx.Exec("INSERT OR REPLACE INTO receivers VALUES (?,?)", receiver, number); err != nil {
			return err
		}
		for _, id := range all {
			if err := tx.QueryRow(lowerTo, number, id).Scan(&number); err != nil {
				return err
			}
		}
		_, err := tx.Exec("DELETE FROM outbox WHERE kind = ? AND number <= ?", kind, number)
		return err
	})
}
