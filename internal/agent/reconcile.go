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

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/show"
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
	if _, err := os.Stat(a.Trail.Flight); err == nil && a.Trail.signer() == a.wallet {
		paths = append(paths, a.Trail.Flight) // the wallet may have paid for its anchors
	}
	return append([]string{a.Trail.Record}, paths...), err
}

// reconcile does what reckon check --sweep does. A wallet is not swept before its first payment.
func (a *agent) reconcile(ctx context.Context) (s *engine.Snapshot, err error) {
	o := a.Engine
	o.Policy.Agents = []common.Address{a.wallet}
	o.Reading = record.Options{}
	o.Sweep = a.sweeping
	o.SweepGrace = 0 // it writes a payment down before it sends it, so a new action that no line has is not its own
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
		a.sweeping = slices.ContainsFunc(s.Rows, func(r engine.Row) bool { return !r.Execution.ReadOnly })
		if a.sweeping {
			return a.reconcile(ctx)
		}
	}
	a.report.records = o.Records
	return e.Check(ctx)
}

// reasonToHalt is why nothing may be sent, or nil. A record that cannot be checked is reason enough.
func (a *agent) reasonToHalt(s *engine.Snapshot, chains []uint64, besides string) *Stop {
	if s.Open > 0 {
		stop := &Stop{Cause: Divergence}
		for _, row := range s.Pointers() {
			if row.Open() {
				stop.IDs = append(stop.IDs, row.Execution.ID)
				x, r := row.Execution, row.Result
				stop.Reason = cmp.Or(stop.Reason, fmt.Sprintf("%s is %s: %s", x.ID, r.Verdict, r.Reason))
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
		why = checkreport.Rejection(rejected[0])
	}
	for _, sweep := range s.Sweeps {
		if slices.Contains(chains, sweep.ChainID) {
			why = cmp.Or(why, sweep.Error)
		}
	}
	for _, row := range s.Pointers() {
		x := row.Execution
		if x.ID != besides && x.Status == reconcile.StatusSuccess && row.Result.Verdict == reconcile.Pending {
			why = cmp.Or(why, x.ID+" was paid, and is no longer in a block: "+row.Result.Reason)
		}
	}
	if why == "" {
		return nil
	}
	return &Stop{
		Cause:  Undetermined,
		Reason: "the record cannot be reconciled: " + why,
		Remedy: "nothing is sent until it can be" + a.command("check"),
	}
}

var shellSafe = regexp.MustCompile(`^[\w./@:=+-]+$`)

// command is the end of a sentence: a command to paste into a shell, which sees the records as the agent does.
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
