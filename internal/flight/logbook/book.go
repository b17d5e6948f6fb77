// Package logbook reads a flight log as a record, and keeps an overview of it for the console.
package logbook

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// A Book follows one log. Its executions are the steps that are transactions.
type Book struct {
	*record.Record
	log *flight.Log
	// signerActs makes the log's key each execution's agent.
	signerActs bool
	changed    func()

	revision string
	next     uint64
	// sent lists the executions that name each hash.
	sent map[common.Hash][]*reconcile.Execution

	mu       sync.Mutex
	overview *Overview

	stale    atomic.Bool
	stop     context.CancelFunc
	auditing sync.WaitGroup
}

// Open opens a log without reading it. changed is called, from any goroutine, when there is a new overview.
func Open(dir string, signerActs bool, changed func()) (*Book, error) {
	log, err := flight.Open(dir)
	if errors.Is(err, flight.ErrNoLog) {
		return nil, fmt.Errorf("cannot read %s: it is a folder, and holds no flight log", dir)
	} else if err != nil {
		return nil, err
	}
	return &Book{
		Record: record.New(log.Dir()), log: log, signerActs: signerActs, changed: changed,
		sent: map[common.Hash][]*reconcile.Execution{}, overview: &Overview{Log: log},
	}, nil
}

// Overview is the log as last read.
func (b *Book) Overview() *Overview {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.overview
}

func (b *Book) update(change func(*Overview)) {
	b.mu.Lock()
	next := *b.overview
	change(&next)
	b.overview = &next
	b.mu.Unlock()
	b.changed()
}

// ReadAll reads and audits the log.
func (b *Book) ReadAll() error {
	if err := b.read(); err != nil {
		return err
	}
	return b.audit(context.Background())
}

// Poll reads the new steps, and has the log audited in the background.
func (b *Book) Poll(time.Time) error {
	if b.stop == nil {
		var ctx context.Context
		ctx, b.stop = context.WithCancel(context.Background())
		defer b.auditing.Go(func() { b.keepAudited(ctx) })
	}
	if err := b.read(); err != nil {
		return err
	}
	return b.Overview().auditErr
}

// AuditAgain has the log audited even if it seems unchanged.
func (b *Book) AuditAgain() { b.stale.Store(true) }

// Close stops the audit.
func (b *Book) Close() error {
	if b.stop != nil {
		b.stop()
	}
	b.auditing.Wait()
	return nil
}

func (b *Book) keepAudited(ctx context.Context) {
	for {
		began := time.Now()
		if b.stale.Swap(false) {
			_ = b.audit(ctx) // Poll reports it
		}
		// An audit reads the whole log, so a long one is repeated rarely.
		if !wait.For(ctx, max(200*time.Millisecond, 20*time.Since(began))) {
			return
		}
	}
}

func (b *Book) audit(ctx context.Context) error {
	audit, err := b.log.Audit(ctx)
	b.update(func(o *Overview) { o.Audit, o.auditErr = audit, err })
	return err
}

func (b *Book) read() error {
	revision := b.log.Revision()
	if revision == b.revision {
		return nil
	}
	o, err := Read(b.log)
	if err != nil {
		return err
	}
	steps := b.Overview().Steps
	for s, err := range b.log.Steps(b.next) {
		if err != nil {
			return err
		}
		steps = append(steps, brief(s))
		b.next = max(b.next, s.Seq+1)
		if s.Kind == flight.Transaction || s.TxHash != (common.Hash{}) {
			b.add(s)
		}
	}
	b.revision = revision
	b.update(func(next *Overview) {
		next.Steps = steps
		next.Batches = o.Batches
		next.Anchors = o.Anchors
		next.releases = o.releases
	})
	b.stale.Store(true)
	return nil
}

func (b *Book) add(s flight.Step) {
	x, err := Execution(s.Clear, s.Claim)
	if err != nil {
		b.Reject(int(s.Seq)+1, s.Hash[:], fmt.Sprintf("in step %d, %v", s.Seq, err))
	}
	x.ID = fmt.Sprint("step-", s.Seq)
	if b.signerActs {
		x.Agent = b.log.Agent()
	}
	// One transaction is often seen by several steps: one sends it, and another waits for it.
	for _, earlier := range b.sent[x.TxHash] {
		if x.Claim == nil || earlier.Claim == nil || x.Claim.Fingerprint() == earlier.Claim.Fingerprint() {
			x.ID, x.Action = earlier.ID, ""
			if earlier.Claim == nil {
				earlier.Claim = x.Claim
			}
			b.Put(int(s.Seq)+1, x, time.Time{})
			return
		}
	}
	if x.HasHash() {
		b.sent[x.TxHash] = append(b.sent[x.TxHash], &reconcile.Execution{ID: x.ID, Claim: x.Claim})
	}
	b.Put(int(s.Seq)+1, x, time.Time{})
}

// SeqOf is the last step that spoke of one of a book's executions.
func SeqOf(x *reconcile.Execution) uint64 { return uint64(x.Line - 1) }

// Execution is a step as the reconciler takes it. A claim in words is none, and so is one that it returns an error for.
func Execution(step flight.Clear, claim []byte) (x *reconcile.Execution, err error) {
	x = &reconcile.Execution{
		Time:    step.Time,
		ChainID: step.ChainID,
		Action:  step.Name,
		Status:  reconcile.Status(step.Status),
		TxHash:  step.TxHash,
	}
	if len(claim) > 0 && claim[0] != '"' {
		if x.Claim, err = record.ParseClaim(claim); err != nil {
			x.Claim = nil
		}
	}
	return x, err
}
