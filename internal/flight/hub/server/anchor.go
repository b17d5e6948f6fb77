package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/flight/hub/ledger"
	"github.com/reckon/reckon/internal/render/show"
)

const (
	// leaseTerm is how long other hubs wait for one that has died.
	leaseTerm = 4 * time.Second
	lookEvery = 250 * time.Millisecond
)

func (s *Server) keepAnchoring(ctx context.Context) {
	holder := rand.Text()
	watchEvery := min(max(s.options.Epoch, time.Second), time.Minute)
	var watched time.Time
	for pause := time.Duration(0); wait.For(ctx, pause); {
		due, err := s.anchoringDue(ctx)
		if !due && err == nil && time.Since(watched) >= watchEvery {
			// This also finds a wrong endpoint before there is an epoch to fail on.
			err = s.options.Notarize(ctx, func(n flight.Notary, headTime uint64) error {
				return s.reopenUndone(ctx, n, headTime)
			})
			if err == nil {
				watched = time.Now()
			}
		} else if due {
			err = s.withLease(ctx, holder, s.anchor)
		}
		if errors.Is(err, ledger.ErrOvertaken) {
			err = nil
		}
		s.report(ctx, "anchoring", err)
		if err == nil {
			pause = lookEvery
		} else {
			pause = max(time.Second, min(2*pause, s.options.Epoch, time.Minute))
		}
	}
}

func (s *Server) anchoringDue(ctx context.Context) (bool, error) {
	if e, err := s.ledger.Unfinished(ctx); e != nil || err != nil {
		return err == nil, err
	}
	since, err := s.ledger.WaitingSince(ctx)
	return !since.IsZero() && time.Since(since) >= s.options.Epoch, err
}

// withLease does work if no other hub is, and ends it if the lease is lost. The lease only
// saves effort: it is ledger.Save that keeps two hubs from anchoring one epoch.
func (s *Server) withLease(ctx context.Context, holder string, work func(context.Context) error) error {
	lease := func(ctx context.Context, term time.Duration) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, leaseTerm)
		defer cancel()
		return s.ledger.Lease(ctx, holder, time.Now(), time.Now().Add(term))
	}
	if held, err := lease(ctx, leaseTerm); !held {
		return err
	}
	working, stop := context.WithCancelCause(ctx)
	renewing := make(chan struct{})
	go func() {
		defer close(renewing)
		for wait.For(working, leaseTerm/4) {
			if held, err := lease(ctx, leaseTerm); !held && err == nil {
				stop(ledger.ErrOvertaken)
			}
		}
	}()
	err := work(working)
	if cause := context.Cause(working); cause != nil {
		err = cause
	}
	stop(nil)
	<-renewing
	_, _ = lease(context.WithoutCancel(ctx), 0) // it runs out in any case
	return err
}

func destinationOf(n flight.Notary) (chainID uint64, name string) {
	chainID, eas := n.Destination()
	return chainID, fmt.Sprintf("%s on chain %d", show.Hex(eas), chainID)
}

// anchor finishes the epoch that is under way, or else cuts one. While the chain is out
// of reach none is cut, so a whole outage's batches share one attestation.
func (s *Server) anchor(ctx context.Context) error {
	return s.options.Notarize(ctx, func(n flight.Notary, headTime uint64) error {
		e, err := s.nextEpoch(ctx)
		if e == nil {
			return err
		}
		chainID, destination := destinationOf(n)
		epoch := flight.Epoch{Root: e.Root, Size: e.Size, ChainID: chainID}
		// Each destination has its own journal, so a wrong one can be left, and a return to one sends nothing twice.
		receipt, err := n.Attest(ctx, epoch, e.Journals[destination], func(saved json.RawMessage) error {
			e.Journals[destination] = saved
			return s.ledger.Save(ctx, e)
		})
		if err == nil {
			// Only the last anchor is watched, so the one before must stand beneath it.
			err = s.reopenUndone(ctx, n, max(headTime, receipt.Time))
		}
		if err == nil {
			e.Destination = destination
			e.Anchor = &flight.Anchor{FirstBatch: e.First, Receipt: receipt}
			err = s.ledger.Save(ctx, e)
		}
		if errors.Is(err, ledger.ErrOvertaken) {
			return nil // no other endpoint would help
		}
		if err == nil {
			size, block := show.Number(e.Size), show.Number(receipt.Block)
			chain := chains.Known(chainID).Name
			s.options.Log(fmt.Sprintf("anchored an epoch of %s in block %s of %s", size, block, chain))
		}
		return err
	})
}

func (s *Server) nextEpoch(ctx context.Context) (*ledger.Epoch, error) {
	if e, err := s.ledger.Unfinished(ctx); e != nil || err != nil {
		return e, err
	}
	// Another hub may have done it before this one had the lease.
	if due, err := s.anchoringDue(ctx); !due {
		return nil, err
	}
	if err := s.ledger.Cut(ctx); err != nil {
		return nil, err
	}
	return s.ledger.Unfinished(ctx)
}

// reopenUndone goes back from the last anchor, to the first that no reorg has undone. Each epoch
// keeps its journal, so it is the same transaction that is found again or sent again.
func (s *Server) reopenUndone(ctx context.Context, n flight.Notary, headTime uint64) error {
	_, destination := destinationOf(n)
	for {
		e, err := s.ledger.LastAnchored(ctx)
		// An endpoint that has not come as far as an anchor says nothing of it.
		if e == nil || e.Destination != destination || e.Anchor.Time > headTime {
			return err
		}
		if stands, err := n.Has(ctx, e.Anchor.UID); err != nil || stands {
			return err
		}
		block := show.Number(e.Anchor.Block)
		s.options.Log("the chain no longer has the anchor of block " + block + ": making it again")
		e.Anchor = nil
		if err := s.ledger.Save(ctx, e); err != nil && !errors.Is(err, ledger.ErrOvertaken) {
			return err
		}
	}
}
