// Package server is the flight hub. It collects many agents' signed headers,
// anchors them together, and publishes and judges their proofs.
package server

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/httpserve"
	"github.com/reckon/reckon/internal/flight/hub/ledger"
)

// Options say what a hub does besides collecting.
type Options struct {
	// Notarize runs work with a notary that can reach its chain, and the time of the last block there.
	// Without it the hub does not anchor, for the reason NotAnchoring.
	Notarize     func(ctx context.Context, work func(n flight.Notary, headTime uint64) error) error
	NotAnchoring string
	// Epoch is how long a batch waits for others to be anchored with.
	Epoch time.Duration
	// Claims is nil for a hub with no endpoint.
	Claims flight.ClaimChecker
	// Rate is the requests and headers that one address may send in a second.
	Rate int
	// Page is the verifier page, or nil.
	Page []byte
	// Log is told what the hub does, and the causes that its replies leave out.
	Log func(string)
}

// A Server is one hub.
type Server struct {
	ledger  *ledger.Ledger
	options Options
	intake  intake
	limits  *limits
	// published wakes the judge.
	published chan struct{}

	mu sync.Mutex
	// failing has the latest error of each task that is failing.
	failing map[string]string
}

// New starts nothing.
func New(l *ledger.Ledger, options Options) *Server {
	return &Server{
		ledger:    l,
		options:   options,
		intake:    newIntake(l),
		limits:    newLimits(options.Rate),
		published: make(chan struct{}, 1),
		failing:   map[string]string{},
	}
}

// Run serves until ctx ends.
func (s *Server) Run(ctx context.Context, listener net.Listener) error {
	// The intake outlives ctx, for the requests that are still being served.
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	var duties sync.WaitGroup
	defer duties.Wait()
	defer stop()
	duties.Go(func() { s.intake.run(working) })
	if s.options.Claims != nil {
		duties.Go(func() { s.keepJudging(working) })
	}
	if s.options.Notarize != nil {
		duties.Go(func() { s.keepAnchoring(working) })
	}
	return httpserve.Run(ctx, listener, s.routes(), s.options.Log)
}

// report logs when a duty starts to fail, fails differently, or works again.
func (s *Server) report(ctx context.Context, duty string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch before, was := s.failing[duty]; {
	case errors.Is(ctx.Err(), context.Canceled):
	case err != nil && before != err.Error():
		s.failing[duty] = err.Error()
		s.options.Log(duty + " is failing: " + err.Error())
	case err == nil && was:
		delete(s.failing, duty)
		s.options.Log(duty + " works again")
	}
}

// Notes say what the hub is not doing. They are public, so they leave out the causes of failures.
func (s *Server) Notes() (notes []string) {
	if s.options.Notarize == nil {
		notes = append(notes, "not anchoring: "+s.options.NotAnchoring)
	}
	if s.options.Claims == nil {
		notes = append(notes, "not judging claims: the hub has no endpoint")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, duty := range slices.Sorted(maps.Keys(s.failing)) {
		notes = append(notes, duty+" is failing: the hub's log has the cause")
	}
	return notes
}
