package server

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/hub/ledger"
)

const (
	casesAtOnce  = 8
	judgeTimeout = time.Minute
	// A decided verdict is checked once more after finalAfter, in case of a reorg.
	finalAfter = 20 * time.Minute
	// An undecided one is checked until giveUpAfter.
	giveUpAfter = 24 * time.Hour
)

func (s *Server) keepJudging(ctx context.Context) {
	// This hub may have an endpoint that the last one lacked.
	s.report(ctx, "judging", s.ledger.RetryUnchecked(ctx, time.Now()))
	for ctx.Err() == nil {
		now := time.Now()
		cases, err := s.ledger.TakeCases(ctx, now, now.Add(2*judgeTimeout), casesAtOnce)
		var group errgroup.Group
		group.Go(func() error { return err })
		for _, c := range cases {
			group.Go(func() error { return s.judge(ctx, c) })
		}
		err = group.Wait()
		if err != nil || len(cases) == 0 {
			wait.Until(ctx, time.Second, s.published)
		}
		s.report(ctx, "judging", err)
	}
}

func (s *Server) judge(ctx context.Context, c ledger.Case) error {
	asking, cancel := context.WithTimeout(ctx, judgeTimeout)
	defer cancel()
	r := flight.Verifier{Claims: s.options.Claims}.Verify(asking, c.Disclosure)
	if r.Has(flight.Unchecked) {
		s.report(ctx, "asking the chain about claims", errors.New(r.Checks[len(r.Checks)-1].Text))
	} else if r.Claim != nil {
		s.report(ctx, "asking the chain about claims", nil)
	}
	return s.ledger.Settle(ctx, c, r.Claim, judgeAgain(c, r.Claim, time.Now()))
}

// judgeAgain is zero for never. The waits double, so a step costs a few looks however long it stays undecided.
func judgeAgain(c ledger.Case, j *flight.Judgement, now time.Time) time.Time {
	age := max(now.Sub(c.Published), time.Second)
	switch {
	case j == nil:
		return now.Add(min(age, time.Hour))
	case flight.Verify(c.Disclosure).Claim != nil:
		return time.Time{} // the chain has nothing to say of it
	case j.Verdict == flight.Contradicted && !hub.Found(j):
		return now.Add(age) // a signed transaction can be mined at any time
	case j.Verdict != flight.Unverifiable && (age < finalAfter || j.Verdict != c.Verdict):
		return now.Add(finalAfter)
	case j.Verdict == flight.Unverifiable && age < giveUpAfter:
		return now.Add(age)
	}
	return time.Time{}
}
