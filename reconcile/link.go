package reconcile

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/show"
)

const (
	// retryWindow is how soon after a false failure an equal claim counts as its
	// retry, and not as the next of a recurring payment.
	retryWindow = time.Hour
	// hintWindow is how close two unrelated equal payments must be to get a hint.
	hintWindow = 10 * time.Minute
)

// A Case is an execution with its result.
type Case struct {
	Execution *Execution
	Result    *Result
}

// An Overpayment is the total paid to one recipient by retries of what had already landed.
type Overpayment struct {
	ChainID   uint64         `json:"chainId"`
	Recipient common.Address `json:"recipient"`
	// Name is the recipient's, if the policy has one.
	Name string `json:"name,omitzero"`
	// Asset is a token's address, or "native".
	Asset string `json:"asset"`
	// Amount is in base units, and Text in the asset's own.
	Amount  string `json:"amount"`
	Text    string `json:"text"`
	Retries int    `json:"retries"`
}

// Link finds duplicates among cases in record order, and totals what was paid
// twice. A case that it changes gets a new Result; the old one is left as it was.
func Link(cases []Case) []Overpayment {
	l := linker{
		cases: cases, copied: map[int]bool{}, holders: map[digest]int32{}, unchecked: map[tie]int{},
		intents: map[actorKey]int{}, ids: map[[2]string][]int{}, claims: map[digest]int32{}, totals: map[totalKey]*total{},
	}
	for _, i := range Linkable(cases) {
		switch c := cases[i]; {
		case c.Result.Verdict == Unchecked:
			for _, tie := range ties(c.Execution) {
				l.unchecked[tie] = i
			}
		case c.Result.role().landed && !l.sameEffect(i):
			l.repeated(i)
			l.withhold(i)
		}
	}
	overpaid := make([]Overpayment, len(l.order))
	for i, key := range l.order {
		t := l.totals[key]
		overpaid[i] = Overpayment{key.chainID, key.to, t.name, show.Asset(key.asset), t.amount.String(), t.unit.write(t.amount), t.retries}
	}
	return overpaid
}

type (
	actorKey struct {
		actor common.Address
		text  string
	}
	totalKey struct {
		chainID   uint64
		asset, to common.Address
	}
	total struct {
		amount  *big.Int
		unit    unit
		retries int
		name    string
	}
)

// A linker's maps hold indexes into cases.
type linker struct {
	cases     []Case
	copied    map[int]bool
	holders   map[digest]int32
	intents   map[actorKey]int
	ids       map[[2]string][]int
	claims    map[digest]int32
	totals    map[totalKey]*total
	order     []totalKey
	unchecked map[tie]int
}

// A tie is something that a duplicate would share with its original.
type tie struct {
	hash               common.Hash
	source, id, intent string
}

func ties(e *Execution) (list []tie) {
	if e.HasHash() {
		list = append(list, tie{hash: e.TxHash})
	}
	if e.Attempt > 0 || e.Superseded {
		list = append(list, tie{source: e.Source, id: e.ID})
	}
	if e.Intent != "" {
		list = append(list, tie{intent: e.Intent})
	}
	return list
}

// withhold keeps an outage from passing a duplicate, by hiding its original.
func (l *linker) withhold(i int) {
	if len(l.unchecked) == 0 || l.cases[i].Result.Verdict != Confirmed {
		return
	}
	for _, tie := range ties(l.cases[i].Execution) {
		if k, ok := l.unchecked[tie]; ok {
			r := l.edit(i)
			r.Verdict, r.Reason = Unchecked, fmt.Sprintf("it succeeded, but may repeat %s, which could not be checked", l.cases[k].Execution.ID)
		}
	}
}

// sameEffect gives case i an effect of its own, or reports that earlier cases hold all that fit it.
func (l *linker) sameEffect(i int) bool {
	c := l.cases[i]
	if len(c.Result.role().effects) == 0 || l.assign(i, nil) {
		return false
	}
	first := int(l.holders[c.Result.effectKey(c.Result.role().effects[0])])
	earlier := l.cases[first].Execution
	if earlier.ID == c.Execution.ID || (earlier.Intent != "" && earlier.Intent == c.Execution.Intent) {
		return true // one execution, known by two hashes or held by two records
	}
	l.relate(first, i, "same-effect", "%s claims the same effect; it happened once")
	l.duplicate(i, fmt.Sprintf("%s already claims this effect, and it happened once", earlier.ID))
	return true
}

func (r *Result) effectKey(name string) digest {
	key := binary.BigEndian.AppendUint64(make([]byte, 0, 64), r.role().chainID)
	return digestOf(append(append(key, r.Landed[:]...), name...))
}

// assign finds a free effect for case i, moving earlier cases to others that fit them.
func (l *linker) assign(i int, tried map[string]bool) bool {
	c := l.cases[i]
	for _, name := range c.Result.role().effects {
		key := c.Result.effectKey(name)
		if _, held := l.holders[key]; !held {
			l.holders[key] = int32(i)
			return true
		}
	}
	if tried == nil {
		tried = map[string]bool{}
	}
	for _, name := range c.Result.role().effects {
		if !tried[name] {
			tried[name] = true
			if key := c.Result.effectKey(name); l.assign(int(l.holders[key]), tried) {
				l.holders[key] = int32(i)
				return true
			}
		}
	}
	return false
}

// repeated looks for an earlier landing of the same intent, id or claim.
func (l *linker) repeated(i int) {
	e, r := l.cases[i].Execution, l.cases[i].Result
	first, link := -1, ""
	if e.Attempt > 0 || e.Superseded {
		id := [2]string{e.Source, e.ID}
		// One id may run several different transactions, such as an approval and a swap.
		if at := slices.IndexFunc(l.ids[id], func(k int) bool { return l.sameRequest(k, i) }); at >= 0 {
			first, link = l.ids[id][at], "id"
		}
		l.ids[id] = append(l.ids[id], i)
	}
	if e.Intent != "" {
		key := actorKey{actor: e.Agent, text: e.Intent}
		if k, landed := l.intents[key]; !landed {
			l.intents[key] = i
		} else if !oneLanding(l.cases[k].Result, r) && !sameID(l.cases[k].Execution, e) {
			first, link = k, "intent"
		}
	}
	previous, claimed := -1, e.Claim != nil && len(r.role().effects) > 0
	if claimed {
		key := binary.BigEndian.AppendUint64(make([]byte, 0, 160), r.role().chainID)
		claim := digestOf(e.Claim.appendTo(append(key, r.role().actor[:]...)))
		if k, ok := l.claims[claim]; ok && l.mayBeOne(int(k), i) {
			previous = int(k)
		}
		l.claims[claim] = int32(i)
	}
	switch {
	case first >= 0:
		done := l.twice(first, i)
		l.duplicate(i, fmt.Sprintf("the same %s had already landed as %s: %s", link, l.cases[first].Execution.ID, done))
	case previous < 0:
	case l.cases[previous].Result.Verdict == FalseNegative && l.apart(previous, i) <= retryWindow:
		done := l.twice(previous, i)
		l.edit(i).Reason += fmt.Sprintf("; it retried %s, which had landed: %s", l.cases[previous].Execution.ID, done)
	case len(r.deed.paid) > 0 && l.apart(previous, i) <= hintWindow:
		l.relate(previous, i, "similar", "%s made an equal payment at about the same time; nothing else links them")
	}
}

// oneLanding is false for two operations that only share a bundle.
func oneLanding(a, b *Result) bool {
	return a.Landed == b.Landed && slices.ContainsFunc(a.role().actions, b.touches)
}

func sameID(a, b *Execution) bool { return a.Source == b.Source && a.ID == b.ID }

func (l *linker) sameRequest(k, i int) bool {
	a, b := l.cases[k], l.cases[i]
	if oneLanding(a.Result, b.Result) {
		return false
	}
	bothHold := len(a.Result.role().effects) > 0 && len(b.Result.role().effects) > 0
	if bothHold && a.Execution.Claim != nil && a.Execution.Claim.Fingerprint() == b.Execution.Claim.Fingerprint() {
		return true
	}
	return a.Result.deed.calls != (digest{}) && a.Result.deed.calls == b.Result.deed.calls
}

// mayBeOne is false for two transfers of one batch, and for two different intents.
func (l *linker) mayBeOne(k, i int) bool {
	a, b := l.cases[k], l.cases[i]
	return !oneLanding(a.Result, b.Result) && (a.Execution.Intent == "" || b.Execution.Intent == "")
}

func (l *linker) apart(k, i int) time.Duration {
	return l.cases[i].Result.BlockTime.Sub(l.cases[k].Result.BlockTime).Abs()
}

// twice links a retry with what had landed before it, adds what it paid again
// to the totals, and says what happened.
func (l *linker) twice(first, retry int) string {
	kind, done := "done-twice", "it was done twice"
	before := l.cases[first].Result.deed.paid
	for _, p := range l.cases[retry].Result.deed.paid {
		if !slices.ContainsFunc(before, func(q payment) bool { return q.asset == p.asset && q.to == p.to }) {
			continue
		}
		kind, done = "paid-twice", cmp.Or(p.name, show.Short(p.to))+" was paid twice"
		key := totalKey{l.cases[retry].Result.role().chainID, p.asset, p.to}
		if l.totals[key] == nil {
			l.totals[key], l.order = &total{amount: new(big.Int), unit: p.unit, name: p.name}, append(l.order, key)
		}
		t := l.totals[key]
		t.amount.Add(t.amount, p.amount)
		t.retries++
	}
	l.relate(first, retry, kind, done+", by this and by %s")
	if r := l.cases[first].Result; r.Verdict == FalseNegative && len(r.Related) == 1 {
		r.Reason += fmt.Sprintf("; its retry %s landed too: %s", l.cases[retry].Execution.ID, done)
	}
	return done
}

func (l *linker) duplicate(i int, clause string) {
	if r := l.edit(i); r.Verdict == Confirmed {
		r.Verdict, r.Reason = Duplicate, clause
	} else {
		r.Reason += "; " + clause
	}
}

// maxRelated bounds the links of one result, which a looping agent could multiply.
const maxRelated = 20

// relate links two cases both ways. The text has a place for the other's id.
func (l *linker) relate(a, b int, kind, text string) {
	for _, pair := range [][2]int{{a, b}, {b, a}} {
		r, other := l.edit(pair[0]), l.cases[pair[1]]
		if len(r.Related) < maxRelated {
			name := fmt.Sprintf("%s (%s)", other.Execution.ID, show.Short(other.Result.Landed))
			r.Related = append(r.Related, Relation{kind, other.Execution.ID, other.Result.Landed, fmt.Sprintf(text, name)})
		}
	}
}

func (l *linker) edit(i int) *Result {
	if !l.copied[i] {
		own := l.cases[i].Result.Clone()
		own.Related = slices.Clone(own.Related)
		l.cases[i].Result, l.copied[i] = own, true
	}
	return l.cases[i].Result
}
