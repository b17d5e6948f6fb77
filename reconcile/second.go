package reconcile

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
)

// crossCheck withdraws a verdict that a second endpoint disputes.
func (j *judgement) crossCheck() {
	first, second := j.ev, j.ev.Second
	switch {
	case second == nil || j.Verdict == Unchecked:
	case second.Outage != "":
		j.note("cross-check", "not made: %s", second.Outage)
	case second.Receipt == nil && (second.Blind != "" || (second.Tx != nil && first.Receipt != nil)):
		j.note("cross-check", "not made: %s cannot tell", second.Endpoint)
	case agree(first, second):
		j.note("cross-check", "%s shows the same", second.Endpoint)
	default:
		j.Verdict = Unverifiable
		j.Chain = "endpoints disagree"
		j.ActionFacts = &actionFacts{Disputed: true}
		j.Reason = fmt.Sprintf("the endpoints disagree: %s; %s", describeAnswer(first), describeAnswer(second))
		j.note("cross-check", "%s", describeAnswer(first))
		j.note("cross-check", "%s", describeAnswer(second))
	}
}

func agree(a, b *Evidence) bool {
	if a.Receipt == nil || b.Receipt == nil {
		return a.Receipt == b.Receipt && (a.Tx == nil) == (b.Tx == nil)
	}
	x, y := a.Receipt, b.Receipt
	sameStatus := x.Status == nil || y.Status == nil || *x.Status == *y.Status
	sameCall := a.Tx == nil || b.Tx == nil ||
		(a.Tx.From == b.Tx.From && reflect.DeepEqual(a.Tx.To, b.Tx.To) &&
			bytes.Equal(a.Tx.Input, b.Tx.Input) && fmt.Sprint(a.Tx.Value) == fmt.Sprint(b.Tx.Value))
	return x.TxHash == y.TxHash && x.BlockHash == y.BlockHash && sameStatus && sameCall &&
		slices.EqualFunc(x.Logs, y.Logs, chains.Log.Equal)
}

func describeAnswer(ev *Evidence) string {
	switch r := ev.Receipt; {
	case r != nil:
		return fmt.Sprintf("%s has it in block %s (%s) with %s and %s",
			ev.Endpoint, show.Number(r.BlockNumber), show.Short(r.BlockHash),
			statusWords(r), show.Count(len(r.Logs), "log"))
	case ev.Tx != nil:
		return ev.Endpoint + " knows it, with no receipt"
	}
	return ev.Endpoint + " does not know it"
}

// Disputed reports whether the verdict was withdrawn because two endpoints disagree.
func (r *Result) Disputed() bool { return r.facts().Disputed }
