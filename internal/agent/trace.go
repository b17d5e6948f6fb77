package agent

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/big"
	"os"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/reconcile/export"
	"github.com/reckon/reckon/reconcile"
)

// This file reads payments back from the records and flight logs that agents wrote.

// An origin is what the flight log keeps of an intent, beyond what its record line has.
type origin struct {
	Task       string `json:"task"`
	Work       string `json:"work"`
	Action     string `json:"action"`
	Policy     string `json:"policy"`
	Record     string `json:"record"`
	AfterBlock uint64 `json:"afterBlock"`
}

// A closing is the result of a payment's last step.
type closing struct {
	Outcome Outcome           `json:"outcome"`
	Verdict reconcile.Verdict `json:"verdict"`
	Reason  string            `json:"reason"`
	// Counted is the amount that stands against the ceiling, and Owed is as in store.Intent.
	Counted string `json:"counted,omitzero"`
	Owed    string `json:"owed,omitzero"`
}

// A trace is all that the records and the flight logs say of one cycle.
type trace struct {
	id     string
	wallet common.Address
	// proposal is nil unless the cycle came as far as an intent.
	proposal     *Proposal
	tries        []try
	began, ended time.Time
	// closing is nil unless the payment is known to be closed.
	closing *closing

	// From the record. saved is when the store last had a change that the record has too.
	record, action string
	afterBlock     uint64
	saved          time.Time

	// From the flight log. origin is nil in a log that the first release wrote.
	origin   *origin
	via, run string
}

// traces are by id.
type traces map[string]*trace

func (all traces) of(id string) *trace {
	if all[id] == nil {
		all[id] = &trace{id: id}
	}
	return all[id]
}

// payments lists the cycles that had an intent, oldest first.
func (all traces) payments() (list []*trace) {
	for _, t := range all {
		if t.proposal != nil && t.wallet != (common.Address{}) {
			list = append(list, t)
		}
	}
	slices.SortFunc(list, func(a, b *trace) int { return cmp.Or(a.began.Compare(b.began), cmp.Compare(a.id, b.id)) })
	return list
}

func (t *trace) touch(at time.Time) {
	if t.began.IsZero() || at.Before(t.began) {
		t.began = at
	}
	if at.After(t.ended) {
		t.ended = at
	}
}

// readRecord passes over a line that the agent did not write. One that is damaged halts it when it reconciles.
func (all traces) readRecord(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	in := bufio.NewReader(file)
	for {
		text, err := in.ReadBytes('\n')
		var line export.Line
		if json.Unmarshal(text, &line, lenient) == nil && cycleID.MatchString(line.ID) {
			all.takeLine(path, line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (all traces) takeLine(path string, line export.Line) {
	switch {
	case line.ReadOnly && all[line.ID] != nil:
		t := all[line.ID]
		t.closing = &closing{Outcome: Refused}
		t.saved = line.Time
	case !line.ReadOnly && line.Intent == line.ID:
		t := all.of(line.ID)
		t.touch(line.Time)
		t.wallet = line.Agent
		t.proposal = &Proposal{line.ChainID, line.Claim}
		reported := try{Status: line.Status, TxHash: line.TxHash, Nonce: line.Nonce, Error: line.Error}
		t.tries, _ = withTry(t.tries, reported)
		t.closing = nil
		t.record = path
		t.action = line.Action
		t.afterBlock = line.AfterBlock
		t.saved = line.Time
	}
}

// stepArgs are the arguments of the agent's steps. Those of a payment have Via.
type stepArgs struct {
	ID       string    `json:"id"`
	Via      string    `json:"via"`
	Run      string    `json:"executionId"`
	Proposal *Proposal `json:"proposal"`
	Origin   *origin   `json:"origin"`
}

// readFlight comes after readRecord, which has more of each transaction.
func (all traces) readFlight(dir string) error {
	log, err := flight.Open(dir)
	if errors.Is(err, flight.ErrNoLog) {
		return nil
	}
	if err != nil {
		return err
	}
	for step, err := range log.Steps(0) {
		if err != nil {
			return err
		}
		var args stepArgs
		if json.Unmarshal(step.Args, &args) != nil || !cycleID.MatchString(args.ID) {
			continue // other programs may write to the log
		}
		if err := all.of(args.ID).takeStep(step, args); err != nil {
			return fmt.Errorf("step %d of %s: %w", step.Seq, dir, err)
		}
	}
	return nil
}

func (t *trace) takeStep(step flight.Step, args stepArgs) error {
	switch {
	case args.Via != "":
		t.takePaymentStep(step, args)
	case step.Name == "observe" && step.Status == flight.Success:
		var seen struct {
			Wallet common.Address `json:"wallet"`
		}
		err := json.Unmarshal(step.Result, &seen)
		t.wallet = cmp.Or(t.wallet, seen.Wallet)
		return err
	case step.Name == "gate" && step.Status == flight.Failure:
		t.closing = &closing{Outcome: Refused}
	case step.Name == "reconcile":
		t.touch(step.Time)
		t.closing = &closing{}
		return json.Unmarshal(step.Result, t.closing)
	case step.Name == "resume" && t.closing != nil:
		t.closing.Owed = "" // its own goal has heard of it
	}
	return nil
}

func (t *trace) takePaymentStep(step flight.Step, args stepArgs) {
	t.touch(step.Time)
	t.proposal = cmp.Or(t.proposal, args.Proposal)
	if args.Origin != nil && !t.knowsTask() {
		t.origin = args.Origin
	}
	t.via = args.Via
	t.run = cmp.Or(args.Run, t.run)
	if t.record == "" || (step.TxHash != common.Hash{} && !hasHash(t.tries, step.TxHash)) {
		t.tries, _ = withTry(t.tries, try{Status: reconcile.Status(step.Status), TxHash: step.TxHash})
	}
}

func hasHash(tries []try, hash common.Hash) bool {
	return slices.ContainsFunc(tries, func(t try) bool { return t.TxHash == hash })
}

// counted is the amount that the payment stands at, given what was proposed.
func (t *trace) counted(proposed *big.Int) *big.Int {
	if t.closing == nil {
		return proposed
	}
	if amount, ok := new(big.Int).SetString(t.closing.Counted, 10); ok && amount.Cmp(proposed) > 0 {
		return amount
	}
	return proposed
}
