package agent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// This file keeps a run from paying again for what an earlier one did.

// work is a digest of the goal and the task.
func (a *agent) work() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", a.Goal, a.Task)))
}

// resume settles what an earlier run left. If that was for the same work and was paid, it counts as this cycle.
func (a *agent) resume(ctx context.Context) (counts bool, err error) {
	in, err := a.store.UnsettledIntent(a.wallet)
	if in == nil {
		return false, err
	}
	if !a.Execute {
		a.tellOperator(in.ID + " is unsettled: the next run with --execute takes it up first")
		return false, nil
	}
	p, err := a.restore(*in)
	if err != nil {
		return false, err
	}
	if err := p.writeTries(ctx, "resume", p.Tries...); err != nil {
		return false, err
	}
	err = p.settle(ctx, nil, true)
	return p.cycle.Outcome == Paid && p.isOwnWork(), err
}

// isOwnWork reports whether the payment was begun for this run's goal and task.
func (p *payment) isOwnWork() bool {
	if p.intent.Task == store.LostTask {
		return p.Task == "" && p.Action == actionOf(p.Goal)
	}
	return p.Work == p.work()
}

func (a *agent) restore(in store.Intent) (*payment, error) {
	p := &payment{agent: a, intent: in, cycle: a.report.begin(in.ID, Unsettled)}
	if err := json.Unmarshal(in.Progress, &p.progress); err != nil {
		return nil, fmt.Errorf("cannot read the intent %s in %s: %w", in.ID, a.store.Path(), err)
	}
	if p.Rebuilt {
		p.fillRebuilt()
	}
	p.cycle.Resumed = true
	p.cycle.Proposal = proposalOf(p.transfer())
	return p, nil
}

// doneBefore reports whether earlier payments take the place of this turn's cycle.
func (a *agent) doneBefore(ctx context.Context, s *engine.Snapshot) (bool, error) {
	if a.Task != "" {
		return a.taskDone(ctx, s)
	}
	in, err := a.store.OwedIntent(a.wallet, a.work())
	if in == nil || !a.Execute {
		return false, err
	}
	p, err := a.restore(*in)
	if err != nil {
		return true, err
	}
	c := p.cycle
	c.Outcome = Paid
	c.Verdict = reconcile.Confirmed
	c.Reason = "a run for another goal has finished it"
	for _, t := range p.Tries {
		if t.Status == reconcile.StatusSuccess {
			c.TxHash = t.TxHash
		}
	}
	in.Owed = ""
	if err := a.note(ctx, c, Step{Name: "resume", Verdict: c.Verdict, Text: c.Reason}); err != nil {
		return true, err
	}
	return true, a.store.UpdateIntent(*in)
}

func (a *agent) taskDone(ctx context.Context, s *engine.Snapshot) (bool, error) {
	spent, err := a.store.SpentOnTask(a.wallet, a.Task)
	if err != nil {
		return false, err
	}
	if len(spent) < a.Count {
		stop, err := a.lostTasks()
		if stop == nil {
			return false, err
		}
		return true, a.halt(ctx, stop)
	}
	landed := map[string]bool{}
	for _, r := range s.Rows {
		landed[r.Execution.ID] = landed[r.Execution.ID] || r.Result.TookEffect()
	}
	payments := show.Count(len(spent), "payment")
	stop := &Stop{Cause: TaskDone, Reason: fmt.Sprintf("the task %.60q has had its %s", a.Task, payments)}
	for _, in := range spent {
		if did, recorded := landed[in.ID]; recorded && !did {
			const reason = "the task %.60q was sent as %s, which is not on the chain and yet may land"
			stop.Cause = Undetermined
			stop.IDs = append(stop.IDs, in.ID)
			stop.Reason = fmt.Sprintf(reason, a.Task, in.ID)
			stop.Remedy = "to pay it afresh, give --task another name"
		}
	}
	return true, a.halt(ctx, stop)
}

// lostTasks halts a run under a task while a restored payment may have been made for that task.
func (a *agent) lostTasks() (*Stop, error) {
	lost, err := a.store.SpentOnTask(a.wallet, store.LostTask)
	if err != nil || len(lost) == 0 {
		return nil, err
	}
	if a.ForgetLostTasks {
		if !a.Execute {
			return nil, nil
		}
		return nil, a.store.ForgetLostTasks(a.wallet)
	}
	stop := &Stop{Cause: Undetermined}
	for _, in := range lost {
		stop.IDs = append(stop.IDs, in.ID)
	}
	const maxNamed = 3
	latest := stop.IDs[max(0, len(lost)-maxNamed):]
	stop.Reason = fmt.Sprintf("the task %.60q may have been paid: the store has lost the task of %s (latest: %s)",
		a.Task, show.Count(len(lost), "payment"), strings.Join(latest, ", "))
	stop.Remedy = "put the old store back, or give the earlier runs' --dir; " +
		"or look in the record, and if this task is unpaid add --forget-lost-tasks"
	return stop, nil
}
