package store

import (
	"database/sql"
	"errors"
)

// maxEvents is how many are kept for streams to resume from.
const maxEvents = 100_000

// An Event is something that the watcher has said. Its Data is JSON.
type Event struct {
	Number int64
	Kind   string
	Data   []byte
	// Send also puts it in the outbox.
	Send bool
}

// A Notice is events that are to happen once: only if they change what is noted under Key, or always if that is empty.
type Notice struct {
	Key, Value string
	// After, unless empty, must be the value that they change.
	After  string
	Events []Event
}

// Notify stores the notices that are news, all or none, and returns their events.
func (s *Store) Notify(notices []Notice) (news []Event, err error) {
	err = s.write(func(tx *sql.Tx) error {
		for _, n := range notices {
			if isNews, err := note(tx, n); err != nil {
				return err
			} else if !isNews {
				continue
			}
			for _, e := range n.Events {
				if err := tx.QueryRow("INSERT INTO events VALUES (NULL,?,?) RETURNING number", e.Kind, e.Data).Scan(&e.Number); err != nil {
					return err
				}
				if news = append(news, e); e.Send {
					if _, err := tx.Exec("INSERT INTO outbox VALUES (NULL,?,?)", e.Kind, e.Data); err != nil {
						return err
					}
				}
			}
		}
		if len(news) == 0 {
			return nil
		}
		_, err := tx.Exec("DELETE FROM events WHERE number <= ?", news[len(news)-1].Number-maxEvents)
		return err
	})
	if err != nil {
		return nil, err
	}
	return news, nil
}

func note(tx *sql.Tx, n Notice) (isNews bool, err error) {
	if n.Key == "" {
		return true, nil
	}
	var old string
	if err := tx.QueryRow("SELECT value FROM noted WHERE key = ?", n.Key).Scan(&old); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return false, err
	} else if old == n.Value || (n.After != "" && old != n.After) {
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

// Events lists those after a number. Numbers have no holes, so one shows that events have been dropped.
func (s *Store) Events(after int64, limit int) ([]Event, error) {
	return s.events("SELECT * FROM events WHERE number > ? ORDER BY number LIMIT ?", after, limit)
}

// LastEvent is the newest one's number, or 0.
func (s *Store) LastEvent() (number int64, err error) {
	err = s.db.QueryRow("SELECT coalesce(max(number), 0) FROM events").Scan(&number)
	return number, err
}

// Untaken lists what a receiver has yet to take of one kind. A new receiver is owed all that any other is.
func (s *Store) Untaken(receiver, kind string, limit int) ([]Event, error) {
	return s.events("SELECT * FROM outbox WHERE kind = ? AND number > coalesce((SELECT taken FROM receivers WHERE id = ?), 0) ORDER BY number LIMIT ?", kind, receiver, limit)
}

// Taken notes that a receiver has all of a kind up to a number, and drops what all the receivers of that kind now have.
func (s *Store) Taken(receiver, kind string, number int64, all []string) error {
	return s.write(func(tx *sql.Tx) error {
		if _, err := tx.Exec("INSERT OR REPLACE INTO receivers VALUES (?,?)", receiver, number); err != nil {
			return err
		}
		for _, id := range all {
			if err := tx.QueryRow("SELECT min(?, coalesce((SELECT taken FROM receivers WHERE id = ?), 0))", number, id).Scan(&number); err != nil {
				return err
			}
		}
		_, err := tx.Exec("DELETE FROM outbox WHERE kind = ? AND number <= ?", kind, number)
		return err
	})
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
