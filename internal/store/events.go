package store

import (
	"database/sql"
	"errors"
)

// maxEvents is how many are kept for streams to resume from.
const maxEvents = 100_000

// An Event is something that the watcher has announced. Its Data is JSON.
type Event struct {
	Number int64
	Kind   string
	Data   []byte
	// Send also puts it in the outbox.
	Send bool
}

// A Notice is a group of events that must not be repeated. They are stored only if Value
// differs from what is stored under Key. With an empty Key they are always stored.
type Notice struct {
	Key, Value string
	// After, unless empty, is what the stored value must be.
	After  string
	Events []Event
}

// Notify stores the notices that are new, all or none, and returns their events.
func (s *Store) Notify(notices []Notice) (added []Event, err error) {
	err = s.write(func(tx *sql.Tx) error {
		for _, n := range notices {
			isNew, err := setNoticeValue(tx, n)
			if err != nil {
				return err
			}
			if !isNew {
				continue
			}
			for _, e := range n.Events {
				if err := insertEvent(tx, &e); err != nil {
					return err
				}
				added = append(added, e)
			}
		}
		if len(added) == 0 {
			return nil
		}
		_, err := tx.Exec("DELETE FROM events WHERE number <= ?", added[len(added)-1].Number-maxEvents)
		return err
	})
	if err != nil {
		return nil, err
	}
	return added, nil
}

// insertEvent sets the event's Number.
func insertEvent(tx *sql.Tx, e *Event) error {
	err := tx.QueryRow("INSERT INTO events VALUES (NULL,?,?) RETURNING number", e.Kind, e.Data).Scan(&e.Number)
	if err == nil && e.Send {
		_, err = tx.Exec("INSERT INTO outbox VALUES (NULL,?,?)", e.Kind, e.Data)
	}
	return err
}

func setNoticeValue(tx *sql.Tx, n Notice) (isNew bool, err error) {
	if n.Key == "" {
		return true, nil
	}
	var old string
	err = tx.QueryRow("SELECT value FROM noted WHERE key = ?", n.Key).Scan(&old)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return false, err
	}
	if old == n.Value || (n.After != "" && old != n.After) {
		return false, nil
	}
	_, err = tx.Exec("INSERT OR REPLACE INTO noted VALUES (?,?)", n.Key, n.Value)
	return true, err
}

func (s *Store) events(query string, args ...any) (events []Event, err error) {
	err = s.each(query, args, func(rows *sql.Rows) error {
		var e Event
		err := rows.Scan(&e.Number, &e.Kind, &e.Data)
		events = append(events, e)
		return err
	})
	return events, err
}

// Events lists those after a number. Numbers are consecutive, so a jump shows that old events were dropped.
func (s *Store) Events(after int64, limit int) ([]Event, error) {
	return s.events("SELECT * FROM events WHERE number > ? ORDER BY number LIMIT ?", after, limit)
}

// LastEvent is the newest one's number, or 0.
func (s *Store) LastEvent() (number int64, err error) {
	err = s.db.QueryRow("SELECT coalesce(max(number), 0) FROM events").Scan(&number)
	return number, err
}

// Noted is the value under a key, or "".
func (s *Store) Noted(key string) (value string, err error) {
	err = s.db.QueryRow("SELECT coalesce(max(value), '') FROM noted WHERE key = ?", key).Scan(&value)
	return value, err
}

// NotedUnder returns the values, other than "", whose keys start with a prefix.
func (s *Store) NotedUnder(prefix string) (map[string]string, error) {
	const query = "SELECT key, value FROM noted WHERE key >= ?1 AND key < ?1 || char(1114111) AND value <> ''"
	values := map[string]string{}
	err := s.each(query, []any{prefix}, func(rows *sql.Rows) error {
		var key, value string
		err := rows.Scan(&key, &value)
		values[key] = value
		return err
	})
	return values, err
}
