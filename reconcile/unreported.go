package reconcile

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// This file has the rule for [Unreported]: which of the actions that a sweep found no execution accounts for.

// An Account is the part of a transaction that one execution accounts for. The zero value is all of it.
type Account struct {
	// Actions are as from [Actions]. Each also stands for the actions inside it and around it.
	Actions []string `json:"actions,omitzero"`
	// OneOf is set if a claim fits each of them, and so accounts for only one.
	OneOf bool `json:"oneOf,omitzero"`
}

func accountOf(r *Result) Account {
	if r == nil {
		return Account{}
	}
	return Account{Actions: r.facts().Paths, OneOf: r.claimFitsSeveral()}
}

// Account returns the transaction that a case accounts for, or zero, and how much of it.
// An execution with no result yet, or no verdict either way, accounts for all of the one that it names.
func (c Case) Account() (common.Hash, Account) {
	e, r := c.Execution, c.Result
	switch {
	case e == nil:
		return common.Hash{}, Account{}
	case r != nil && r.Landed != common.Hash{}:
		return r.Landed, accountOf(r)
	case r == nil || (e.HasHash() && r.Verdict.State() == Undetermined):
		return e.TxHash, Account{}
	case r.Particulars == nil || r.Explanation == nil:
		return common.Hash{}, Account{}
	}
	return r.CancelledBy, Account{}
}

// Accounts has, for each transaction, the accounts of the executions that led to it.
type Accounts map[common.Hash][]Account

// Covers reports whether an action of a transaction is accounted for.
func (a Accounts) Covers(tx common.Hash, action string) bool {
	var accounted []string
	for _, account := range a[tx] {
		if len(account.Actions) == 0 {
			return true
		}
		if !account.OneOf {
			accounted = append(accounted, account.Actions...)
		}
	}
	isFree := func(action string) bool { return !slices.Contains(accounted, action) }
	for _, account := range a[tx] {
		if i := slices.IndexFunc(account.Actions, isFree); account.OneOf && i >= 0 {
			accounted = append(accounted, account.Actions[i])
		}
	}
	return overlaps(accounted, action)
}

// Covers reports whether results, all of one transaction, account for one of its
// actions: one of them is that action, part of it or around it, or cannot say
// which it is. A nil result cannot. A claim that fits several accounts for only one.
func Covers(results []*Result, action string) bool {
	var accounts []Account
	for _, r := range results {
		accounts = append(accounts, accountOf(r))
	}
	return Accounts{{}: accounts}.Covers(common.Hash{}, action)
}

// Unreported takes cases whose executions a sweep found, and returns the indexes of those to show, oldest first.
// An action that was mined within grace of now is only counted, as recent: its agent may be about to report it.
func (a Accounts) Unreported(swept []Case, now time.Time, grace time.Duration) (indexes []int, recent int) {
	// Two of the operator's wallets can share one action, as an owner and its Safe do.
	shown := Accounts{}
	for i, c := range swept {
		if !c.isSweptAction() {
			continue
		}
		tx, action := c.Execution.TxHash, c.Execution.Swept.Action
		if a.Covers(tx, action) || shown.Covers(tx, action) {
			continue
		}
		shown[tx] = append(shown[tx], accountOf(c.Result))
		isRecent := c.Result.Verdict != Unchecked && now.Sub(c.Result.BlockTime).Abs() < grace
		if isRecent && !c.Execution.Swept.NoRecord {
			recent++
		} else {
			indexes = append(indexes, i)
		}
	}
	oldestFirst := func(i, j int) int { return swept[i].Result.BlockTime.Compare(swept[j].Result.BlockTime) }
	slices.SortStableFunc(indexes, oldestFirst)
	return indexes, recent
}

// isSweptAction is false before it is judged, and once a reorg has taken it or shown it to be somebody else's.
func (c Case) isSweptAction() bool {
	r := c.Result
	if c.Execution == nil || c.Execution.Swept == nil || r == nil {
		return false
	}
	isOwnRow := r.Verdict == Unverifiable || r.Verdict == Taken
	return r.Verdict == Unchecked || (r.Landed != common.Hash{} && (r.Attribution != nil || isOwnRow))
}
