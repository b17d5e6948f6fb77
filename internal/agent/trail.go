package agent

import (
	"bufio"
	"cmp"
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/disk"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/render/show"
)

const (
	// lockTimeout is how long another writer may keep the flight log.
	lockTimeout = 10 * time.Second
	maxExcerpt  = 64 << 10
)

// lenient writes outside text even if it is not UTF-8.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// excerpt is a brain's words as text, whatever they are.
func excerpt(words []byte) string { return string(words[:min(len(words), maxExcerpt)]) }

// A Trail is where an agent writes what it does. Each write is on disk when it returns.
type Trail struct {
	// Record is a file's absolute path, and Flight a folder's.
	Record, Flight string
	Key            *ecdsa.PrivateKey
	// Keys is as in flight.Options.
	Keys string
	// OnSeal, if set, is called after each new batch.
	OnSeal func(context.Context, *flight.Log)

	unsealed bool
}

func (t *Trail) signer() common.Address { return crypto.PubkeyToAddress(t.Key.PublicKey) }

// prepare starts the record, and refuses a file that is in another format.
func (t *Trail) prepare() error {
	if err := appendLines(t.Record); err != nil {
		return err
	}
	file, err := os.Open(t.Record)
	if err != nil {
		return err
	}
	defer file.Close()
	if first, _ := bufio.NewReader(file).ReadBytes('\n'); len(first) > 0 && !strings.HasPrefix(string(first), `{"`) {
		const advice = "give --record another file"
		return fmt.Errorf("%s is not in JSON Lines, so the agent will not add to it: %s", t.Record, advice)
	}
	return nil
}

// withWriter holds the log only for a moment, so that agents can share it. An interrupt does not cut a write short.
func (t *Trail) withWriter(ctx context.Context, use func(*flight.Writer) error) error {
	for began := time.Now(); ; {
		w, err := flight.OpenWriter(t.Flight, t.Key, flight.Options{Keys: t.Keys})
		if err == nil {
			return cmp.Or(use(w), w.Close())
		}
		mayRetry := errors.Is(err, flight.ErrLocked) && time.Since(began) <= lockTimeout
		if !mayRetry || !wait.For(ctx, 10*time.Millisecond) {
			return err
		}
	}
}

func (t *Trail) log(ctx context.Context, s Step) error {
	kind := cmp.Or(s.kind, flight.ToolCall)
	e := flight.Entry{Clear: flight.Clear{Kind: kind, Name: s.Name, Status: s.Status, TxHash: s.TxHash}}
	args := map[string]any{}
	maps.Copy(args, s.args)
	if s.Cycle != "" {
		args["id"] = s.Cycle
	}
	var claim any
	if s.TxHash != (common.Hash{}) {
		e.Kind = flight.Transaction
		e.ChainID = s.proposal.ChainID
		claim = s.proposal.Claim
	} else if s.proposal != nil {
		args["proposal"] = s.proposal
	}
	if s.result == nil {
		s.result = s.Text
	}
	var errs [4]error
	e.Prompt, errs[0] = json.Marshal(s.prompt, lenient)
	e.Args, errs[1] = json.Marshal(args, lenient)
	e.Result, errs[2] = json.Marshal(s.result, lenient)
	e.Claim, errs[3] = json.Marshal(claim, lenient)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	return t.withWriter(ctx, func(w *flight.Writer) error {
		t.unsealed = true
		_, err := w.Append(e)
		return err
	})
}

// seal signs the steps that this agent has added.
func (t *Trail) seal(ctx context.Context) error {
	if !t.unsealed {
		return nil
	}
	var log *flight.Log
	if err := t.withWriter(ctx, func(w *flight.Writer) (err error) {
		_, err = w.Seal()
		log = w.Log()
		return err
	}); err != nil {
		return fmt.Errorf("cannot seal the flight log: %w", disk.Explain(err))
	}
	t.unsealed = false
	if t.OnSeal != nil {
		t.OnSeal(ctx, log)
	}
	return nil
}

// DefaultTrail is where a wallet's record and flight log are, in a state folder, unless the operator says otherwise.
func DefaultTrail(home string, wallet common.Address) (record, flight string) {
	own := filepath.Join(home, agentsFolder, show.Hex(wallet))
	return filepath.Join(own, "agent.jsonl"), filepath.Join(own, "flight")
}

const agentsFolder = "agents"

// defaultTrails lists those of every wallet that has a folder.
func defaultTrails(home string) (records, flights []string, err error) {
	home, err = filepath.Abs(home)
	if err != nil {
		return nil, nil, err
	}
	entries, err := os.ReadDir(filepath.Join(home, agentsFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	for _, entry := range entries {
		if common.IsHexAddress(entry.Name()) {
			record, flight := DefaultTrail(home, common.HexToAddress(entry.Name()))
			records = append(records, record)
			flights = append(flights, flight)
		}
	}
	return records, flights, nil
}
