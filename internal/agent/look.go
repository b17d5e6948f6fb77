package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/engine"
	"github.com/reckon/reckon/internal/gather"
	"github.com/reckon/reckon/internal/report"
	"github.com/reckon/reckon/internal/show"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// records lists all that account for the wallet, so that one agent's payment is not unreported to another.
func (a *agent) records() ([]string, error) {
	paths, err := a.store.IntentRecords(a.wallet)
	paths = slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return path == a.Trail.Record || os.IsNotExist(err)
	})
	if _, missing := os.Stat(a.Trail.Flight); missing == nil && a.Trail.signer() == a.wallet {
		paths = append(paths, a.Trail.Flight) // the wallet may have paid for its anchors
	}
	return append([]string{a.Trail.Record}, paths...), err
}

// reconcile is what reckon check --sweep does. Before its first payment a wallet has nothing to answer for, and is not swept.
func (a *agent) reconcile(ctx context.Context) (s *engine.Snapshot, err error) {
	o := a.Engine
	o.Policy.Agents, o.Reading, o.Sweep = []common.Address{a.wallet}, record.Options{}, a.sweeping
	if o.Records, err = a.records(); err != nil {
		return nil, err
	}
	e, err := engine.New(o)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	if !a.sweeping {
		if s, err = e.Recall(ctx); err != nil {
			return nil, err
		}
		if a.sweeping = slices.ContainsFunc(s.Rows, func(r engine.Row) bool { return !r.Execution.ReadOnly }); a.sweeping {
			return a.reconcile(ctx)
		}
	}
	a.report.records = o.Records
	return e.Check(ctx)
}

// obstacle is why nothing may be sent, or nil. Not knowing is reason enough.
func (a *agent) obstacle(s *engine.Snapshot, chains []uint64) *Stop {
	if s.Open > 0 {
		stop := &Stop{Cause: Divergence}
		for _, row := range s.Pointers() {
			if row.Open() {
				stop.IDs = append(stop.IDs, row.Execution.ID)
				stop.Reason = cmp.Or(stop.Reason, fmt.Sprintf("%s is %s: %s", row.Execution.ID, row.Result.Verdict, row.Result.Reason))
			}
		}
		if s.Open > 1 {
			stop.Reason += fmt.Sprintf("; and %s more", show.Number(s.Open-1))
		}
		stop.Remedy = "nothing is sent until it is acknowledged: " + a.command("ack", stop.IDs[0])
		return stop
	}
	why := cmp.Or(s.UncheckedCause, s.StaleCause, strings.Join(s.Problems, "; "))
	if rejected := s.OpenRejections(); len(rejected) > 0 {
		why = report.Rejection(rejected[0])
	}
	for _, sweep := range s.Sweeps {
		if slices.Contains(chains, sweep.ChainID) {
			why = cmp.Or(why, sweep.Error)
		}
	}
	if why == "" {
		return nil
	}
	return &Stop{Cause: Undetermined, Reason: "the record cannot be reconciled: " + why, Remedy: "nothing is sent until it can be: " + a.command("check")}
}

var shellSafe = regexp.MustCompile(`^[\w./@:+-]+$`)

// command is one to paste into a shell, that sees the records as the agent does.
func (a *agent) command(verb string, ids ...string) string {
	words := slices.Concat([]string{"reckon", verb}, a.report.records, ids, []string{"--sweep"})
	if slices.Contains(words, a.Trail.Flight) {
		words = append(words, "--agent", show.Hex(a.wallet))
	}
	for i, word := range words {
		if !shellSafe.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// A standing is what the chain shows of a payment.
type standing int

const (
	unknown standing = iota
	landed
	// void is mined without effect, or cancelled.
	void
	// absent is nowhere to be found, in blocks that reach past the grace period.
	absent
	diverged
	// dismissed is acknowledged by the operator.
	dismissed
)

type sighting struct {
	standing standing
	// row is the one that decides, or else the last.
	row *engine.Row
	// stop is the record's obstacle.
	stop *Stop
}

func (p *payment) look(ctx context.Context) (sighting, error) {
	// The head is read first, so that the search reaches at least as far.
	var late *uint64
	if p.graceEnd().Before(now()) {
		_ = p.chains.OnChain(ctx, p.intent.ChainID, func(s *gather.Session) error { // the check reports an outage
			if head := s.Tip.Head; head.Time().After(p.graceEnd()) {
				late = &head.Number
			}
			return nil
		})
	}
	s, err := p.reconcile(ctx)
	if err != nil {
		return sighting{}, err
	}
	overdue := late != nil && slices.ContainsFunc(s.Sweeps, func(c engine.Coverage) bool {
		return c.ChainID == p.intent.ChainID && c.Error == "" && c.Span != nil && c.Span.To >= *late
	})
	seen := p.judge(slices.DeleteFunc(s.Pointers(), func(r *engine.Row) bool { return r.Execution.ID != p.intent.ID }), overdue)
	seen.stop = p.obstacle(s, []uint64{p.intent.ChainID})
	return seen, nil
}

// judge has a row for each transaction that the payment has been given.
func (p *payment) judge(rows []*engine.Row, overdue bool) sighting {
	// A search by claim can turn up an equal payment from before this one was meant.
	older := func(r *engine.Row) bool {
		return !r.Execution.HasHash() && r.Result.TookEffect() && r.Result.Block <= p.Outlook.Head
	}
	confirmed := func(r *engine.Row) bool { return r.Result.Verdict == reconcile.Confirmed && r.Stale == "" }
	for _, rule := range []struct {
		standing
		fits func(*engine.Row) bool
	}{
		{diverged, (*engine.Row).Open},
		{landed, func(r *engine.Row) bool { return confirmed(r) && r.Result.TookEffect() && !older(r) }},
		{dismissed, func(r *engine.Row) bool { return r.Ack != nil }},
	} {
		if i := slices.IndexFunc(rows, rule.fits); i >= 0 {
			return sighting{standing: rule.standing, row: rows[i]}
		}
	}
	var seen sighting
	for _, r := range rows {
		switch {
		case confirmed(r) && !r.Result.TookEffect():
			if seen.standing != absent && (seen.row == nil || r.Result.Block > 0) {
				seen = sighting{standing: void, row: r}
			}
		case overdue && (r.Absent || older(r)):
			seen = sighting{standing: absent, row: r}
		default:
			return sighting{row: r}
		}
	}
	return seen
}
