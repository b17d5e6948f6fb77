package gather

import (
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/reconcile"
)

const (
	// maxWaves bounds the questions that answers can raise, which calldata has a say in.
	maxWaves = 12
	// codeKept is enough of an account's code to tell that it has some.
	codeKept = 23
	// maxAnswer bounds what a contract can put into the store.
	maxAnswer = 4096
)

// complete fetches whatever judging still wants to know of each mined item.
func (s *Session) complete(ctx context.Context, items []*item, policy reconcile.Policy) {
	open := where(items, (*item).mined)
	for wave := 0; ; wave++ {
		open = where(open, func(it *item) bool {
			it.missing = reconcile.Needs(it.e, it.ev, policy)
			return it.mined() && (it.missing.Tx || len(it.missing.Queries) > 0)
		})
		if len(open) == 0 {
			return
		}
		if wave == maxWaves {
			s.fail(open, errors.New("the transaction raises too many questions"))
			return
		}
		s.fetchTxs(ctx, where(open, func(it *item) bool { return it.missing.Tx }))
		s.answer(ctx, open)
		for _, it := range open {
			s.answerByReplay(ctx, it)
		}
	}
}

func (s *Session) fetchTxs(ctx context.Context, open []*item) {
	for round := 1; len(open) > 0; round++ {
		calls := make([]*rpc.Call, len(open))
		for i, it := range open {
			calls[i] = rpc.GetTx(&it.ev.Tx, it.ev.Receipt.TxHash)
		}
		s.Client.Do(ctx, calls...)
		var still []*item
		for i, it := range open {
			switch err := calls[i].Err; {
			case it.ev.Tx != nil:
			case err != nil && !err.Lasting():
				it.ev.Outage = s.explain(err)
			case err != nil || round == roundsIfKnown:
				it.ev.NoTx = true
			default:
				still = append(still, it)
			}
		}
		if open = still; len(open) > 0 && round > 1 && !s.Client.Pause(ctx, round-1) {
			s.fail(open, ctx.Err())
			return
		}
	}
}

// An asking is one query at one block, for all the items that want it.
type asking struct {
	reconcile.Query
	at     rpc.Ref
	result hexutil.Bytes
	items  []*item
}

func (a *asking) call() *rpc.Call {
	call := rpc.Simulate(&a.result, rpc.Message{From: a.From, To: a.To, Value: a.Value, Data: a.Data}, a.at)
	if a.Code {
		call = rpc.GetCode(&a.result, a.To, a.at)
	}
	if a.Optional {
		return call.Optional()
	}
	return call
}

func (a *asking) give(answer reconcile.Answer) {
	for _, it := range a.items {
		if it.ev.Answers == nil {
			it.ev.Answers = map[string]reconcile.Answer{}
		}
		it.ev.Answers[a.Key()] = answer
	}
}

// answer puts the items' open queries to the endpoint.
func (s *Session) answer(ctx context.Context, items []*item) {
	open := s.askings(items)
	for len(open) > 0 {
		calls := make([]*rpc.Call, len(open))
		for i, a := range open {
			calls[i] = a.call()
		}
		s.Client.Do(ctx, calls...)
		var again []*asking
		for i, a := range open {
			answer := reconcile.Answer{Refused: true}
			switch err := calls[i].Err; {
			case err == nil && a.Code:
				answer = reconcile.Answer{Data: a.result[:min(len(a.result), codeKept)]}
			case err == nil:
				answer = reconcile.Answer{Data: a.result[:min(len(a.result), maxAnswer)]}
			case err.Kind == rpc.Reverted:
				answer = reconcile.Answer{Data: err.Data[:min(len(err.Data), maxAnswer)], Reverted: true}
			case a.Optional:
			case !err.Lasting():
				s.fail(a.items, err)
				continue
			case a.at != rpc.Latest:
				a.at, again = rpc.Latest, append(again, a)
				continue
			}
			// An empty answer may be from before the contract was deployed.
			if a.When == reconcile.Now && (len(answer.Data) > 0 || answer.Reverted) {
				s.Facts.Store(a.Key(), answer)
			}
			a.give(answer)
		}
		open = again
	}
}

// askings merges the items' equal queries, and answers those already known.
func (s *Session) askings(items []*item) (open []*asking) {
	byKey := map[string]*asking{}
	for _, it := range items {
		for _, q := range it.missing.Queries {
			if q.When == reconcile.AsRun {
				continue
			}
			a := &asking{Query: q, at: rpc.Latest, items: []*item{it}}
			switch block := it.ev.Receipt.BlockNumber; q.When {
			case reconcile.BeforeBlock:
				a.at = rpc.At(max(block, 1) - 1)
			case reconcile.AfterBlock:
				a.at = rpc.At(block)
			}
			key := q.Key() + string(a.at)
			if fact, ok := s.Facts.Load(q.Key()); ok {
				a.give(fact.(reconcile.Answer))
			} else if same := byKey[key]; same != nil {
				same.items = append(same.items, it)
			} else {
				byKey[key], open = a, append(open, a)
			}
		}
	}
	return open
}
