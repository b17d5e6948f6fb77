package gather

import (
	"cmp"
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/chains"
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
func (s *Session) complete(ctx context.Context, items []*item) {
	open := where(items, (*item).mined)
	for wave := 0; ; wave++ {
		for _, it := range open {
			it.missing = reconcile.Needs(it.Execution, it.ev, s.policy)
			if s.terse {
				s.spareQueries(it)
			}
		}
		open = where(open, func(it *item) bool { return it.mined() && (it.missing.Tx || len(it.missing.Queries) > 0) })
		if len(open) == 0 {
			return
		}
		if wave == maxWaves {
			s.fail(errors.New("the transaction raises too many questions"), open...)
			return
		}
		s.fetchMissingTxs(ctx, where(open, func(it *item) bool { return it.missing.Tx }))
		s.answerByCalls(ctx, open)
		for _, it := range open {
			s.answerByReplay(ctx, it)
		}
	}
}

// nameClaimedTokens is for the items that have no receipt, so that their claims can be written in the tokens' units.
func (s *Session) nameClaimedTokens(ctx context.Context, items []*item) {
	if s.terse {
		return
	}
	unmined := where(items, func(it *item) bool {
		return it.ev.Receipt == nil && it.ev.Outage == "" && it.Execution.Claim != nil
	})
	for _, it := range unmined {
		it.missing = reconcile.Needs(it.Execution, it.ev, s.policy)
	}
	s.answerByCalls(ctx, unmined)
}

// fetchMissingTxs gives each mined item its transaction.
func (s *Session) fetchMissingTxs(ctx context.Context, items []*item) {
	open := where(items, func(it *item) bool { return it.mined() && it.ev.Tx == nil })
	for round := 1; len(open) > 0; round++ {
		calls := make([]*rpc.Call, len(open))
		for i, it := range open {
			calls[i] = rpc.GetTx(&it.ev.Tx, it.ev.Receipt.TxHash)
		}
		s.Client.Do(ctx, calls...)
		var again []*item
		for i, it := range open {
			switch err := calls[i].Err; {
			case it.ev.Tx != nil:
			case err != nil && !err.Lasting():
				s.fail(err, it)
			case err != nil || round == roundsIfKnown:
				it.ev.NoTx = true
			default:
				again = append(again, it)
			}
		}
		open = again
		if len(open) > 0 && round > 1 && !s.Client.Pause(ctx, round-1) {
			s.fail(ctx.Err(), open...)
			return
		}
	}
}

// addToStored asks once for the transactions that stored evidence lacks. An endpoint may have pruned them since,
// and then the evidence stays as it is.
func (s *Session) addToStored(ctx context.Context, items []*item) {
	lacksTx := func(it *item) bool { return it.mined() && (it.ev.Tx == nil || it.ev.Tx.LacksAuthorizations()) }
	s.tryForTxs(ctx, where(items, lacksTx))
}

// tryForTxs asks once for mined items' transactions. No answer is no failure.
func (s *Session) tryForTxs(ctx context.Context, items []*item) {
	txs := make([]*chains.Tx, len(items))
	calls := make([]*rpc.Call, len(items))
	for i, it := range items {
		calls[i] = rpc.GetTx(&txs[i], it.ev.Receipt.TxHash)
	}
	s.Client.Do(ctx, calls...)
	for i, it := range items {
		it.ev.Tx = cmp.Or(txs[i], it.ev.Tx)
	}
}

func (it *item) setAnswer(q reconcile.Query, answer reconcile.Answer) {
	if it.ev.Answers == nil {
		it.ev.Answers = map[string]reconcile.Answer{}
	}
	it.ev.Answers[q.Key()] = answer
}

// A stateQuery is one query at one block, for all the items that want it.
type stateQuery struct {
	reconcile.Query
	at     rpc.Ref
	result hexutil.Bytes
	items  []*item
}

func (q *stateQuery) call() *rpc.Call {
	call := rpc.Simulate(&q.result, rpc.Message{From: q.From, To: q.To, Value: q.Value, Data: q.Data}, q.at)
	if q.Code {
		call = rpc.GetCode(&q.result, q.To, q.at)
	}
	if q.Optional {
		return call.Optional()
	}
	return call
}

// answerByCalls puts the items' open queries to the endpoint.
func (s *Session) answerByCalls(ctx context.Context, items []*item) {
	open := s.stateQueries(items)
	for len(open) > 0 {
		calls := make([]*rpc.Call, len(open))
		for i, q := range open {
			calls[i] = q.call()
		}
		s.Client.Do(ctx, calls...)
		var again []*stateQuery
		for i, q := range open {
			err := calls[i].Err
			isAnswered := err == nil || err.Kind == rpc.Reverted
			switch {
			case isAnswered || q.Optional:
				s.takeAnswer(q, err)
			case !err.Lasting():
				s.fail(err, q.items...)
			case q.at != rpc.Latest:
				q.at = rpc.Latest
				again = append(again, q)
			default:
				s.takeAnswer(q, err)
			}
		}
		open = again
	}
}

func (s *Session) takeAnswer(q *stateQuery, err *rpc.Error) {
	answer := reconcile.Answer{FromLatest: q.When != reconcile.Now && q.at == rpc.Latest}
	switch {
	case err == nil && q.Code:
		answer.Data = clip(q.result, codeKept)
	case err == nil:
		answer.Data = clip(q.result, maxAnswer)
	case err.Kind == rpc.Reverted:
		answer.Data = clip(err.Data, maxAnswer)
		answer.Reverted = true
	default:
		answer = s.refusal(err.Lasting())
	}
	// An empty answer may be from before the contract was deployed.
	if q.When == reconcile.Now && (len(answer.Data) > 0 || answer.Reverted) {
		s.Facts.Store(q.Key(), answer)
	}
	for _, it := range q.items {
		it.setAnswer(q.Query, answer)
	}
}

// refusal is the answer to a query that got none. lasting is set if this endpoint will never give one.
func (s *Session) refusal(lasting bool) reconcile.Answer {
	if lasting {
		return reconcile.Answer{Refused: true, RefusedBy: s.Client.Name()}
	}
	return reconcile.Answer{Refused: true}
}

func clip(data []byte, length int) []byte { return data[:min(len(data), length)] }

// stateQueries merges the items' equal queries, and answers those already known.
func (s *Session) stateQueries(items []*item) (open []*stateQuery) {
	byKey := map[string]*stateQuery{}
	for _, it := range items {
		for _, q := range it.missing.Queries {
			if q.When == reconcile.AsRun {
				continue
			}
			if fact, ok := s.Facts.Load(q.Key()); ok {
				it.setAnswer(q, fact.(reconcile.Answer))
				continue
			}
			at := stateOf(q, it.ev.Receipt)
			key := q.Key() + string(at)
			if byKey[key] == nil {
				byKey[key] = &stateQuery{Query: q, at: at}
				open = append(open, byKey[key])
			}
			byKey[key].items = append(byKey[key].items, it)
		}
	}
	return open
}

// stateOf is the state that a query about a transaction is put to. receipt is nil if that is not mined.
func stateOf(q reconcile.Query, receipt *chains.Receipt) rpc.Ref {
	switch {
	case receipt != nil && q.When == reconcile.BeforeBlock:
		return rpc.At(max(receipt.BlockNumber, 1) - 1)
	case receipt != nil && q.When == reconcile.AfterBlock:
		return rpc.At(receipt.BlockNumber)
	}
	return rpc.Latest
}
