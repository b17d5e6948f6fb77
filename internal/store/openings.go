package store

import (
	"database/sql"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
)

// An Opening is the flags that a record's verdicts depend on. It holds no endpoint, whose URL may be a secret.
type Opening struct {
	Agents  []common.Address `json:"agents,omitzero"`
	ChainID uint64           `json:"chainId,omitzero"`
	Acks    string           `json:"acks,omitzero"`
	Strict  bool             `json:"strict,omitzero"`
	Map     []string         `json:"map,omitzero"`
	Zone    string           `json:"zone,omitzero"`
	Dates   string           `json:"dates,omitzero"`
	ABI     []string         `json:"abi,omitzero"`
}

// LastRecords are the records that were last opened.
func (s *Store) LastRecords() (paths []string, err error) {
	err = s.each("SELECT path FROM last_records ORDER BY rowid", nil, func(rows *sql.Rows) error {
		var path string
		err := rows.Scan(&path)
		paths = append(paths, path)
		return err
	})
	return paths, err
}

// LastOpening is how a record was last opened, or zero.
func (s *Store) LastOpening(path string) (o Opening, err error) {
	err = s.each("SELECT settings FROM openings WHERE source = ?", []any{path}, func(rows *sql.Rows) error {
		var settings []byte
		if err := rows.Scan(&settings); err != nil {
			return err
		}
		return json.Unmarshal(settings, &o)
	})
	return o, err
}

// NoteOpening replaces LastRecords, and the LastOpening of each.
func (s *Store) NoteOpening(paths []string, o Opening) error {
	settings, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return s.write(func(tx *sql.Tx) error {
		if _, err := tx.Exec("DELETE FROM last_records"); err != nil {
			return err
		}
		for _, path := range paths {
			if _, err := tx.Exec("INSERT INTO last_records VALUES (?)", path); err != nil {
				return err
			}
			if _, err := tx.Exec("INSERT OR REPLACE INTO openings VALUES (?, ?)", path, string(settings)); err != nil {
				return err
			}
		}
		return nil
	})
}
