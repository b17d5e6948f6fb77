package agent

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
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
func (a *agent) obstacle(s *engine.Snapshot, chains []uint64, besides string) *Stop {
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
		stop.Remedy = "nothing is sent until it is acknowledged" + a.command("ack", stop.IDs[0])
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
	for _, row := range s.Pointers() {
		if x := row.Execution; x.ID != besides && x.Status == reconcile.StatusSuccess && row.Result.Verdict == reconcile.Pending {
			why = cmp.Or(why, x.ID+" was paid, and is no longer in a block: "+row.Result.Reason)
		}
	}
	if why == "" {
		return nil
	}
	return &Stop{Cause: Undetermined, Reason: "the record cannot be reconciled: " + why, Remedy: "nothing is sent until it can be" + a.command("check")}
}

var shellSafe = regexp.MustCompile(`^[\w./@:=+-]+$`)

// command ends a sentence with one to paste into a shell, that sees the records as the agent does.
func (a *agent) command(verb string, ids ...string) string {
	words := slices.Concat([]string{"reckon", verb}, a.report.records, ids, []string{"--sweep"}, a.Flags)
	if slices.Contains(words, a.Trail.Flight) {
		words = append(words, "--agent", show.Hex(a.wallet))
	}
	for i, word := range words {
		if !shellSafe.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	if a.OwnRPC {
		return "; with the same --rpc: " + strings.Join(words, " ")
	}
	return ": " + strings.Join(words, " ")
}

// A standing is what the chain shows of a payment.
type standing int

const (
	unknown standing = iota
	landed
	// void is mined without effect, or cancelled, for good.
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
	// moved is all of the asset that it, or an action that no record has, is known to have paid since.
	moved *big.Int
	// blind is why the sweep cannot show that nothing has landed, or "".
	blind string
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
	var swept engine.Coverage
	if i := slices.IndexFunc(s.Sweeps, func(c engine.Coverage) bool { return c.ChainID == p.intent.ChainID }); i >= 0 {
		swept = s.Sweeps[i]
	}
	var blind string
	for _, gap := range swept.Gaps {
		if gap.To > p.Outlook.Head {
			blind = gap.String()
		}
	}
	// Whatever the wallet did since is then a row, be it this payment's or unreported.
	whole := late != nil && blind == "" && swept.Error == "" && swept.Span != nil && swept.Span.From <= p.Outlook.Head+1 && swept.Span.To >= *late

	var own []*engine.Row
	moved := new(big.Int)
	for _, r := range s.Pointers() {
		if r.Execution.ID == p.intent.ID {
			own = append(own, r)
		} else if r.Execution.Swept == nil || r.ChainID != p.intent.ChainID || r.Result.Block <= p.Outlook.Head {
			continue
		}
		moved.Add(moved, r.Result.Paid(p.intent.Asset))
	}
	seen := p.judge(own, late != nil, whole)
	seen.moved, seen.blind, seen.stop = moved, blind, p.obstacle(s, []uint64{p.intent.ChainID}, p.intent.ID)
	return seen, nil
}

// judge has a row for each transaction that the payment has been given. late is set
// if the chain has passed the grace period, and whole if it has been swept that far.
func (p *payment) judge(rows []*engine.Row, late, whole bool) sighting {
	confirmed := func(r *engine.Row) bool { return r.Result.Verdict == reconcile.Confirmed && r.Stale == "" }
	for _, rule := range []struct {
		standing
		fits func(*engine.Row) bool
	}{
		{diverged, (*engine.Row).Open},
		{landed, func(r *engine.Row) bool { return confirmed(r) && r.Result.TookEffect() }},
		{dismissed, func(r *engine.Row) bool { return r.Ack != nil }},
	} {
		if i := slices.IndexFunc(rows, rule.fits); i >= 0 {
			return sighting{standing: rule.standing, row: rows[i]}
		}
	}
	var seen sighting
	for _, r := range rows {
		switch {
		// A reorg could undo a young block, and an executor that has not finished could try another way.
		case confirmed(r) && (late || (p.Final && r.Result.Finality != reconcile.Latest)):
			if seen.standing != absent && (seen.row == nil || r.Result.Block > 0) {
				seen = sighting{standing: void, row: r}
			}
		case whole && r.Absent && r.Stale == "":
			seen = sighting{standing: absent, row: r}
		default:
			return sighting{row: r}
		}
	}
	return seen
}
