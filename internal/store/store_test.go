package store

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
)

func open(t *testing.T, dir string) *Store {
	s, err := Open(dir)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, s.Close()) })
	return s
}

func verdict(key string, v reconcile.Verdict, at int64, blockHash byte) Verdict {
	huge := new(big.Int).Lsh(big.NewInt(1), 255)
	return Verdict{
		Source:   "r",
		Key:      key,
		Question: []byte{1},
		Instance: 1,
		Verdict:  v,
		Reason:   "why",
		Evidence: &reconcile.Evidence{
			At: time.Unix(at, 0).UTC(), ChainID: 1, Route: reconcile.ByClaim,
			Answers: map[string]reconcile.Answer{"q": {Data: []byte{1}, Reverted: true}},
			Tx:      &chains.Tx{Hash: common.Hash{1}, Value: huge, Input: []byte{1, 2}},
			Receipt: &chains.Receipt{
				TxHash: common.Hash{1}, BlockHash: common.Hash{blockHash}, BlockNumber: uint64(blockHash),
				Status: new(uint64(0)),
				Logs:   []chains.Log{{Address: common.Address{3}, Topics: []common.Hash{{4}}, Data: []byte{5}}},
			},
		},
	}
}

func TestVerdictsComeBackWhole(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a folder?with#odd%signs")
	saved := verdict("'; --", reconcile.Confirmed, 100, 7)
	testkit.Must(t, open(t, dir).SaveVerdicts([]Verdict{saved}))
	s := open(t, dir)
	got, err := s.Verdicts("r", []string{saved.Key, "other"})
	if err != nil || len(got) != 1 || !reflect.DeepEqual(got[saved.Key], saved) {
		t.Errorf("got %+v, %v", got[saved.Key].Evidence, err)
	}
	testkit.Must(t, s.IndexTransactions())
	for lineage, want := range map[int64]int{1: 1, 2: 0} {
		shared, err := s.Transactions(lineage, []common.Hash{{1}})
		if err != nil || len(shared) != want || shared[common.Hash{1}].Route != "" {
			t.Errorf("lineage %d shares %+v, %v", lineage, shared, err)
		}
	}
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(dir), "*", "*"))
	for _, path := range append(files, dir) {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 || len(files) < 3 {
			t.Errorf("%s, one of %d files, is open to others: %v", path, len(files), err)
		}
	}
}

func TestTransactionsAreFoundByTheirPresentHash(t *testing.T) {
	s := open(t, t.TempDir())
	save := func(key string, hash common.Hash) {
		v := verdict(key, reconcile.Confirmed, 100, 7)
		v.Evidence.Receipt.TxHash = hash
		if hash == (common.Hash{}) {
			v.Evidence.Receipt = nil
		}
		testkit.Must(t, s.SaveVerdicts([]Verdict{v}))
		testkit.Must(t, s.IndexTransactions())
	}
	replaced, replacement, minedLate, alike := common.Hash{1}, common.Hash{2}, common.Hash{3}, common.Hash{2, 31: 1}
	save("a", replaced)
	save("b", common.Hash{})
	save("a", replacement)
	save("b", minedLate)
	for hash, want := range map[common.Hash]bool{replaced: false, replacement: true, minedLate: true, alike: false} {
		found, err := s.Transactions(1, []common.Hash{hash})
		if _, got := found[hash]; err != nil || got != want || (!got && len(found) > 0) {
			t.Errorf("%s: found is %t, with error %v", hash, got, err)
		}
	}
}

func TestHistoryKeepsWhatChanged(t *testing.T) {
	s := open(t, t.TempDir())
	for _, v := range []Verdict{
		verdict("e", reconcile.Confirmed, 100, 7), verdict("e", reconcile.Confirmed, 101, 7),
		verdict("e", reconcile.Confirmed, 102, 8),
		verdict("e", reconcile.FalseNegative, 103, 8),
		verdict("e", reconcile.Phantom, 50, 9), // from a slower process, and out of date
	} {
		testkit.Must(t, s.SaveVerdicts([]Verdict{v}))
	}
	history, err := s.History("r", []string{"e"})
	want := []Change{
		{time.Unix(102, 0).UTC(), reconcile.Confirmed, "why", 7, "reorg"},
		{time.Unix(103, 0).UTC(), reconcile.Confirmed, "why", 8, "recheck"},
	}
	if err != nil || !reflect.DeepEqual(history["e"], want) {
		t.Errorf("got %+v, %v", history, err)
	}
}

func TestManyOpenOneNewStoreAtOnce(t *testing.T) {
	dir := t.TempDir()
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			s, err := Open(dir)
			for n := 0; err == nil && n < 20; n++ {
				err = s.SaveVerdicts([]Verdict{verdict(fmt.Sprint(i, " ", n), reconcile.Confirmed, 1, 1)})
			}
			if err != nil || s.Close() != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if n, err := open(t, dir).Verify(t.Context()); n != 160 || err != nil {
		t.Errorf("%d verdicts, %v", n, err)
	}
}

func TestWhatCannotBeOpenedIsLeftUntouched(t *testing.T) {
	newer, garbage := t.TempDir(), t.TempDir()
	s, err := Open(newer)
	testkit.Must(t, err)
	_, err = s.db.Exec("PRAGMA user_version = 99")
	testkit.Must(t, err)
	testkit.Must(t, s.Close())
	testkit.Must(t, os.WriteFile(filepath.Join(garbage, fileName), bytes.Repeat([]byte("notes "), 100), 0o600))

	for dir, want := range map[string]string{newer: "it has format 99", garbage: "not a database"} {
		before, _ := os.ReadFile(filepath.Join(dir, fileName))
		_, err := Open(dir)
		after, _ := os.ReadFile(filepath.Join(dir, fileName))
		if err == nil || !strings.Contains(err.Error(), want) || !bytes.Equal(before, after) {
			t.Errorf("got %v, want %q, and the file as it was", err, want)
		}
	}
}

// oldStore makes one of an earlier format, and runs SQL on it.
func oldStore(t *testing.T, version int, fill string, args ...any) (dir string) {
	dir = t.TempDir()
	old, err := sql.Open("sqlite", filepath.Join(dir, fileName))
	testkit.Must(t, err)
	steps, _ := fs.Glob(migrations, "migrations/*.sql")
	for _, step := range steps[:version] {
		script, _ := migrations.ReadFile(step)
		_, err = old.Exec(string(script))
		testkit.Must(t, err)
	}
	_, err = old.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", fill, version), args...)
	testkit.Must(t, errors.Join(err, old.Close()))
	return dir
}

func TestEvidenceIsFoundByHashAfterItsMigration(t *testing.T) {
	hash := common.Hash{1}
	evidence, err := chains.Marshal(verdict("e", reconcile.Confirmed, 100, 7).Evidence)
	testkit.Must(t, err)
	s := open(t, oldStore(t, 7, "INSERT INTO verdicts VALUES ('r', 'e', x'01', 1, ?, 7, NULL, 'confirmed', '', 100, ?)",
		hash[:], string(evidence)))
	testkit.Must(t, s.IndexTransactions())
	if found, err := s.Transactions(1, []common.Hash{hash}); err != nil || found[hash].Receipt == nil {
		t.Errorf("found %v, %v", found, err)
	}
}

func TestAcknowledgementsOutlastTheirMigration(t *testing.T) {
	dir := oldStore(t, 4,
		"INSERT INTO triage VALUES (NULL, 'r', 'e1', zeroblob(32), 'phantom', '', 'refunded', 'ops', 1)")
	book := triage.NewBook(open(t, dir).Triage())
	subject := triage.Subject{Source: "r", ID: "e1", Content: "c0ffee", Verdict: "phantom"}
	read := func() *triage.Ack {
		_, err := book.Refresh()
		testkit.Must(t, err)
		return book.Lookup()(subject)
	}
	if ack := read(); ack == nil || ack.Note.Note != "refunded" {
		t.Fatalf("the acknowledgement is %+v", ack)
	}
	testkit.Must(t, book.Write([]triage.Subject{subject}, triage.Note{}, true))
	if read() != nil {
		t.Error("it cannot be undone")
	}
}
