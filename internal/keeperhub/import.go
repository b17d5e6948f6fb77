package keeperhub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/keeperhub/reply"
	"github.com/reckon/reckon/internal/render/show"
)

// beginning is before KeeperHub had any runs.
var beginning = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// overlap is how far before its newest run a record is listed again. Runs are listed by
// their start, and those that were under way then are asked about by id.
const overlap = time.Hour

// An Import brings a record up to date with an account.
type Import struct {
	Client *Client
	// Since is the earliest start to list. Zero goes on from where the record ends, or for a new one lists all.
	Since time.Time
	// IDs, if any, are imported in place of the list.
	IDs []string
	// Agent, unless zero, replaces the organisation's wallet.
	Agent common.Address
	// OnRun, if set, is told how many runs are done.
	OnRun func(done, total int)

	workflows map[string]*reply.Workflow
	notes     []string
	// asked is set once the wallet has been asked for.
	asked bool
}

// A Tally is what one pass did.
type Tally struct {
	Runs  int `json:"runs"`
	Lines int `json:"lines"`
	// Unsettled counts the record's runs that may still change.
	Unsettled int `json:"unsettled"`
	// Missing counts the runs that were asked for, or counted by KeeperHub, and could not be had.
	Missing int      `json:"missing"`
	Notes   []string `json:"notes"`
}

func (im *Import) note(texts ...string) {
	for _, text := range texts {
		if !slices.Contains(im.notes, text) {
			im.notes = append(im.notes, text)
		}
	}
}

// Run adds to the ledger whatever is new or has changed, oldest first, so that it can be interrupted anywhere.
func (im *Import) Run(ctx context.Context, ledger *Ledger) (t Tally, err error) {
	im.workflows, im.notes = map[string]*reply.Workflow{}, nil
	defer func() {
		t.Notes = im.notes
		t.Unsettled = len(ledger.unsettled())
	}()
	if im.Agent == (common.Address{}) && !im.asked {
		if im.Agent, err = im.Client.Wallet(ctx); err != nil {
			return t, err
		}
		im.asked = true
		if im.Agent == (common.Address{}) {
			im.note("the organisation has no wallet, so the lines name no agent: pass --agent ADDRESS")
		}
	}
	runs, err := im.wanted(ctx, ledger, &t)
	if err != nil {
		return t, err
	}
	for i, listed := range runs {
		if im.OnRun != nil {
			im.OnRun(i, len(runs))
		}
		run, err := im.complete(ctx, listed)
		if errors.Is(err, errNotFound) {
			t.Missing++
			const unknownRun = "neither status route knows %.40q: it is mistyped, or another organisation's"
			im.note(fmt.Sprintf(unknownRun, listed.ID))
			continue
		} else if err != nil {
			return t, err
		}
		executions, notes := run.Executions()
		im.note(notes...)
		for _, e := range executions {
			e.Agent = im.Agent
		}
		mark := mark{Run: listed.ID, Source: "workflow", Settled: run.Settled(im.Client.now())}
		if run.Direct() {
			mark.Source = "direct"
		}
		if listed.Status != "" {
			mark.Listed = summary(listed)
			mark.Started = listed.StartedAt.Time
		}
		lines, err := ledger.add(mark, executions)
		if err != nil {
			return t, err
		}
		t.Runs = t.Runs + min(lines, 1)
		t.Lines = t.Lines + lines
	}
	return t, nil
}

// summary changes whenever a run's listing does in a way that matters.
func summary(listed *reply.Run) string { return fmt.Sprint(listed.Status, "/", len(listed.Writes)) }

// wanted lists the runs to look at. One that is known only by its id has no status.
func (im *Import) wanted(ctx context.Context, ledger *Ledger, t *Tally) (runs []*reply.Run, err error) {
	for _, id := range im.IDs {
		runs = append(runs, &reply.Run{ID: id, Source: cmp.Or(ledger.marks[id].Source, "direct")})
	}
	if len(runs) > 0 {
		return runs, nil
	}
	since := im.Since
	if newest := ledger.newest(); since.IsZero() && !newest.IsZero() {
		since = newest.Add(-overlap)
	}
	listed, missing, err := im.Client.list(ctx, cmp.Or(since, beginning))
	if err != nil {
		return nil, err
	}
	t.Missing = missing
	if missing > 0 {
		im.note("KeeperHub counts " + show.Count(missing, "run") + " more than it listed")
	}
	unsettled := ledger.unsettled()
	listed = slices.DeleteFunc(listed, func(run *reply.Run) bool {
		delete(unsettled, run.ID)
		return ledger.marks[run.ID].Settled && ledger.marks[run.ID].Listed == summary(run)
	})
	for _, id := range slices.Sorted(maps.Keys(unsettled)) {
		runs = append(runs, &reply.Run{ID: id, Source: unsettled[id].Source})
	}
	return append(runs, listed...), nil
}

// complete adds what the listing leaves out, in as few requests as will do.
func (im *Import) complete(ctx context.Context, listed *reply.Run) (*reply.Run, error) {
	run := listed
	// The list has no error text, shows unconfirmed as running, and may lack a hash that the status route has.
	if listed.Status == "" || (listed.Direct() && (listed.Status != "success" || len(listed.Writes) == 0)) {
		status, err := im.Client.status(ctx, listed.ID, listed.Direct())
		switch {
		case err == nil:
			run = status
			run.Writes = append(run.Writes, listed.Writes...)
			run.Network = cmp.Or(run.Network, listed.Network)
			if run.Source == "" && len(run.Writes) > 0 {
				run.Source = "direct"
			}
		case listed.Status == "" || !errors.Is(err, errNotFound):
			return nil, err
		}
	}
	if run.Direct() {
		return run, nil
	}
	// A status body does not name its workflow, but the logs do.
	unnamed := run.WorkflowID == ""
	if unnamed {
		if err := im.Client.addLogs(ctx, run); err != nil {
			return nil, err
		}
	}
	if _, known := im.workflows[run.WorkflowID]; !known && run.WorkflowID != "" {
		w, err := im.Client.workflow(ctx, run.WorkflowID)
		if err != nil {
			return nil, err
		}
		im.workflows[run.WorkflowID] = w
	}
	run.Workflow = im.workflows[run.WorkflowID]
	if !unnamed && run.NeedsLogs() {
		return run, im.Client.addLogs(ctx, run)
	}
	return run, nil
}
