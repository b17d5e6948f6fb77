package flight

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/testkit"
)

var must = testkit.Must

func keyOf(n byte) *ecdsa.PrivateKey { return crypto.ToECDSAUnsafe(bytes.Repeat([]byte{n}, 32)) }

func writer(t testing.TB, dir string, options Options) *Writer {
	t.Helper()
	w, err := OpenWriter(dir, keyOf(1), options)
	must(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func entry(n int) Entry {
	return Entry{
		Clear:  Clear{Name: fmt.Sprint("call ", n), TxHash: common.Hash{byte(n), 1}, ChainID: 84532},
		Prompt: fmt.Appendf(nil, `"secret prompt %d"`, n), Args: fmt.Appendf(nil, `{"secretArg":%d}`, n),
		Claim: []byte(`{"kind":"call"}`),
	}
}

func record(t testing.TB, w *Writer, from, n int) {
	t.Helper()
	entries := make([]Entry, n)
	for i := range entries {
		entries[i] = entry(from + i)
	}
	first, err := w.Append(entries...)
	must(t, err)
	if first != uint64(from) {
		t.Fatalf("the first seq is %d, want %d", first, from)
	}
}

// filled is a closed log with batches of these sizes.
func filled(t testing.TB, sizes ...int) *Log {
	t.Helper()
	w, next := writer(t, t.TempDir(), Options{}), 0
	for _, n := range sizes {
		record(t, w, next, n)
		_, err := w.Seal()
		must(t, err)
		next += n
	}
	must(t, w.Close())
	return w.Log()
}

// A ledger stands in for a chain. The tests in ../test use real ones.
type ledger struct {
	held map[common.Hash]Attestation
}

func (l *ledger) Destination() (uint64, common.Address) { return 84532, common.Address{0xea} }

func (l *ledger) Has(_ context.Context, uid common.Hash) (bool, error) {
	_, has := l.held[uid]
	return has, nil
}

func (l *ledger) Attest(_ context.Context, e Epoch, _ json.RawMessage, _ func(json.RawMessage) error) (Receipt, error) {
	a := e.Attestation(common.Address{0xa7}, 1_800_000_000+uint64(len(l.held)))
	l.held[a.UID] = a
	return Receipt{Attestation: a, EAS: common.Address{0xea}, Block: 7}, nil
}

func (l *ledger) Witness(_ context.Context, a Attestation) (*Witness, error) {
	if l.held[a.UID] != a {
		return nil, nil
	}
	return &Witness{Block: 7}, nil
}

func anchored(t testing.TB, l *Log) *ledger {
	chain := &ledger{map[common.Hash]Attestation{}}
	_, err := l.Anchor(t.Context(), chain)
	must(t, err)
	return chain
}

// rewrite changes a file of the log, a line at a time.
func rewrite(t testing.TB, l *Log, name string, change func(lines []string) []string) {
	text, err := os.ReadFile(l.path(name))
	must(t, err)
	lines := strings.SplitAfter(string(text), "\n")
	must(t, os.WriteFile(l.path(name), []byte(strings.Join(change(lines[:len(lines)-1]), "")), 0o600))
}

func clone(t testing.TB, l *Log) *Log {
	dir := filepath.Join(t.TempDir(), "copy")
	must(t, os.CopyFS(dir, os.DirFS(l.dir)))
	return &Log{dir, l.agent}
}

func wantClean(t testing.TB, l *Log, steps uint64) {
	t.Helper()
	a, err := l.Audit(t.Context())
	must(t, err)
	if len(a.Findings) > 0 || a.Steps != steps {
		t.Fatalf("the audit has %d steps, want %d; and finds %+v", a.Steps, steps, a.Findings)
	}
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("the error is %v, want one with %q", err, part)
	}
}
