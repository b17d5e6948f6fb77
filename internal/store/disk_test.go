package store

import (
	"errors"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/app/disk"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/testkit"
)

func TestOnlyAWriteWithNoRoomIsCalledAFullDisk(t *testing.T) {
	s := open(t, t.TempDir())
	if err := s.exec("INSERT INTO nowhere VALUES (1)"); err == nil || errors.Is(err, disk.ErrFull) {
		t.Errorf("a wrong statement gives %v", err)
	}
	// The limit holds for one connection, and makes SQLite fail as it does on a full disk.
	s.db.SetMaxOpenConns(1)
	_, err := s.db.Exec("PRAGMA max_page_count = 1")
	testkit.Must(t, err)
	err = s.Triage().Append([]triage.Event{{Note: triage.Note{Note: strings.Repeat("x", 1<<20)}}})
	if !errors.Is(err, disk.ErrFull) {
		t.Errorf("a write with no room gives %v", err)
	}
}
