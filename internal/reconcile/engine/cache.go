package engine

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/app/problems"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// A cache is the store's verdicts, by execution. It reports the store's errors as problems, and goes on.
type cache struct {
	store    *store.Store
	problems *problems.List
	policy   reconcile.Policy
	// chainID is that of executions that name none, or zero.
	chainID uint64
}

// question digests what an execution's evidence depends on. The status is not
// part of it, so a corrected status is judged at once from what is stored.
func (c *cache) question(x *reconcile.Execution) []byte {
	var nonce, when any
	if x.Nonce != nil {
		nonce = *x.Nonce
	}
	if !x.HasHash() {
		when = [2]int64{x.Began.Unix(), x.Time.Unix()}
		if x.AfterBlock != 0 {
			when = []any{when, x.AfterBlock}
		}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %x %v %v %x %s",
		cmp.Or(x.ChainID, c.chainID), x.TxHash, nonce, when, c.policy.AgentsOf(x), x.Claim.Fingerprint()))
	return sum[:12]
}

// A storeKey is where an execution's verdict is kept.
type storeKey struct{ source, key string }

func storeKeyOf(x *reconcile.Execution) storeKey { return storeKey{x.Source, x.Key()} }

// readBySource calls read once for each source, with its executions' keys.
func readBySource[V any](
	c *cache, executions []*reconcile.Execution, read func(string, []string) (map[string]V, error),
) map[storeKey]V {
	keys := map[string][]string{}
	for _, x := range executions {
		keys[x.Source] = append(keys[x.Source], x.Key())
	}
	found := map[storeKey]V{}
	for source := range keys {
		values, err := read(source, keys[source])
		c.problems.StoreRead(err)
		for key, value := range values {
			found[storeKey{source, key}] = value
		}
	}
	return found
}

// verdicts returns what is stored under the executions' keys, which may answer another question.
func (c *cache) verdicts(executions []*reconcile.Execution) map[storeKey]store.Verdict {
	return readBySource(c, executions, c.store.Verdicts)
}

// answerIn picks an execution's verdict, if that answers its question.
func (c *cache) answerIn(verdicts map[storeKey]store.Verdict, x *reconcile.Execution) (store.Verdict, bool) {
	if len(verdicts) == 0 {
		return store.Verdict{}, false
	}
	v, ok := verdicts[storeKeyOf(x)]
	return v, ok && bytes.Equal(v.Question, c.question(x))
}

// Evidence implements gather.Cache.
func (c *cache) Evidence(instance int64, questions []gather.Question) []*reconcile.Evidence {
	var executions []*reconcile.Execution
	for _, q := range questions {
		if !q.Unstored {
			executions = append(executions, q.Execution)
		}
	}
	verdicts := c.verdicts(executions)
	evidence := make([]*reconcile.Evidence, len(questions))
	var hashes []common.Hash
	for i, q := range questions {
		if v, ok := c.answerIn(verdicts, q.Execution); ok && v.Instance == instance {
			evidence[i] = v.Evidence
		} else if q.Execution.HasHash() {
			hashes = append(hashes, q.Execution.TxHash)
		}
	}
	byHash, err := c.store.Transactions(instance, hashes)
	c.problems.StoreRead(err)
	for i, q := range questions {
		if ev, ok := byHash[q.Execution.TxHash]; ok && evidence[i] == nil {
			evidence[i] = new(ev)
		}
	}
	return evidence
}

// index lets all that has been saved so far, by any process, be found by its transaction.
func (c *cache) index() {
	// It seldom writes, so its success does not show that the store has recovered.
	if err := c.store.IndexTransactions(); err != nil {
		c.problems.StoreWrite(err)
	}
}

// save leaves out outages, so that none overwrites a verdict.
func (c *cache) save(findings []gather.Finding) {
	var verdicts []store.Verdict
	for _, f := range findings {
		x, r := f.Execution, f.Result
		if r.Verdict == reconcile.Unchecked {
			continue
		}
		v := store.Verdict{
			Source:   x.Source,
			Key:      x.Key(),
			Question: c.question(x),
			Instance: f.Instance,
			Verdict:  r.Verdict,
			Reason:   r.Reason,
			Evidence: f.Evidence,
		}
		if x.Swept == nil && r.Landed != (common.Hash{}) {
			_, account := reconcile.Case{Execution: x, Result: r}.Account()
			v.Account = &account
		}
		verdicts = append(verdicts, v)
	}
	if len(verdicts) > 0 {
		c.problems.StoreWrite(c.store.SaveVerdicts(verdicts))
	}
}

// outcomes adds to each finding its earlier verdicts.
func (c *cache) outcomes(findings []gather.Finding) []outcome {
	var executions []*reconcile.Execution
	for _, f := range findings {
		if !f.Unstored {
			executions = append(executions, f.Execution)
		}
	}
	history := readBySource(c, executions, c.store.History)
	outcomes := make([]outcome, len(findings))
	for i, f := range findings {
		outcomes[i] = outcome{Finding: f, settled: gather.Settled(f, c.policy)}
		if len(history) > 0 {
			outcomes[i].history = history[storeKeyOf(f.Execution)]
		}
	}
	return outcomes
}
