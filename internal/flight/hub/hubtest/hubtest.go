// Package hubtest has what the hub's tests share.
package hubtest

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
)

// Databases makes an empty one of each kind, by its name.
var Databases = map[string]func(testing.TB) string{
	"sqlite":   func(t testing.TB) string { return filepath.Join(t.TempDir(), "hub.db") },
	"postgres": postgres,
}

// OnEach runs a test on each kind of database.
func OnEach(t *testing.T, test func(t *testing.T, db string)) {
	for name, create := range Databases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

// postgres is a schema of its own in the server that RECKON_TEST_POSTGRES names.
func postgres(t testing.TB) string {
	if os.Getenv("RECKON_TEST_POSTGRES") == "" {
		t.Skip("RECKON_TEST_POSTGRES names no server: make test-postgres starts one")
	}
	conn, err := pgx.Connect(t.Context(), os.Getenv("RECKON_TEST_POSTGRES"))
	testkit.Must(t, err)
	c, schema := conn.Config(), "test_"+strings.ToLower(rand.Text())
	_, err = conn.Exec(t.Context(), "CREATE SCHEMA "+schema)
	testkit.Must(t, err)
	t.Cleanup(func() {
		_, err := conn.Exec(context.Background(), "DROP SCHEMA "+schema+" CASCADE")
		testkit.Must(t, err)
		testkit.Must(t, conn.Close(context.Background()))
	})
	query := url.Values{"host": {c.Host}, "port": {fmt.Sprint(c.Port)}, "search_path": {schema}, "sslmode": {"disable"}}
	address := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(c.User, c.Password),
		Host:     "localhost",
		Path:     c.Database,
		RawQuery: query.Encode(),
	}
	return address.String()
}

// Header is one of an endless log with ten steps to a batch.
func Header(agent stage.Wallet, index uint64) flight.Header {
	head := func(after uint64) (h common.Hash) {
		binary.BigEndian.PutUint64(h[:], after)
		return h
	}
	return flight.Header{
		Agent:    agent.Address,
		Index:    index,
		FirstSeq: 10 * index,
		LastSeq:  10*index + 9,
		PrevHead: head(index),
		Head:     head(index + 1),
		Root:     common.Hash{1},
	}
}

// Sign signs any header, as no writer would.
func Sign(key stage.Wallet, h flight.Header) flight.Batch {
	return flight.Batch{Header: h, Scheme: flight.EIP712, Signature: key.Sign(h.ID())}
}

// Batch is Header, signed.
func Batch(agent stage.Wallet, index uint64) flight.Batch { return Sign(agent, Header(agent, index)) }

// Competing is another batch for the same index, which fits the same neighbours.
func Competing(agent stage.Wallet, index uint64, variant byte) flight.Batch {
	h := Header(agent, index)
	h.Root[1] = variant
	return Sign(agent, h)
}

// Log is a real log, with each entry in a batch of its own.
func Log(t testing.TB, agent stage.Wallet, entries ...flight.Entry) *flight.Log {
	w, err := flight.OpenWriter(t.TempDir(), agent.Key(), flight.Options{SealAfter: 1})
	testkit.Must(t, err)
	_, err = w.Append(entries...)
	testkit.Must(t, err)
	testkit.Must(t, w.Close())
	return w.Log()
}
