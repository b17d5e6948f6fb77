package replay

import "slices"

// An experiment names every transaction before the one that it studies, but only the selected ones are run.
// The selection grows until it has each suspect for all that its members read, and each member gives its receipt.

// A selection marks transactions by index.
type selection []bool

// of keeps the selected transactions of an order.
func (s selection) of(order []int) []int {
	return slices.DeleteFunc(slices.Clone(order), func(i int) bool { return !s[i] })
}

func (s selection) inBlockOrder() []int { return s.of(UpTo(len(s) - 1)) }

// include selects a transaction, and those that its logs show it to depend on.
func (b *Block) include(i int) {
	if !b.selected[i] {
		b.selected[i] = true
		b.includeSuspects(i, b.loggedNeeds(i))
	}
}

// includeSuspects selects the transactions before an index that may have written what is needed.
func (b *Block) includeSuspects(before int, needs []need) {
	for _, n := range needs {
		for _, i := range b.suspects(n) {
			if i < before {
				b.include(i)
			}
		}
	}
}

// includeStudied selects what an experiment needs whatever it reads.
func (b *Block) includeStudied(x Experiment) {
	if len(x.Txs) == 0 {
		return
	}
	b.include(x.Txs[len(x.Txs)-1])
	// Leaving a transaction out can change how later ones end, and so what they write.
	ran := make([]bool, len(b.Txs))
	for _, i := range x.Txs {
		if b.Whole || b.mayGoOtherwise(i, ran[:i]) {
			b.include(i)
		}
		ran[i] = true
	}
}

// mayGoOtherwise is asked of a transaction that comes after only those earlier ones that are marked in ran.
func (b *Block) mayGoOtherwise(i int, ran []bool) bool {
	if !slices.Contains(ran, false) {
		return false
	}
	// One that failed or did nothing may now act, and no log says on what.
	if b.footprints[i].quiet {
		return true
	}
	isLeftOut := func(writer int) bool { return writer < i && !ran[writer] }
	return slices.ContainsFunc(b.loggedNeeds(i), func(n need) bool {
		return n.kind == slotKey && slices.ContainsFunc(b.suspects(n), isLeftOut)
	})
}

// grow selects what complete trials turn out to depend on, and reports whether that is more than before.
// No run that guessed has a say, so the selection is the same whatever was cached.
func (b *Block) grow(trials []*trial) bool {
	before := slices.Clone(b.selected)
	bounds := map[*Run]int{}
	for _, t := range trials {
		for run, bound := range t.runs {
			bounds[run] = max(bounds[run], bound)
		}
	}
	for run, bound := range bounds {
		b.includeSuspects(bound, b.needsOf(run))
	}
	if slices.Equal(b.selected, before) {
		b.widen()
	}
	return !slices.Equal(b.selected, before)
}

// widen selects all before the first transaction that does not give its receipt, and has some left out before it.
func (b *Block) widen() {
	for n, i := range b.selected.inBlockOrder() {
		run := b.real[i]
		// More transactions are no help where code cannot be run, or the endpoint lacks even the sender.
		hopeless := run.unsupported != "" || b.base.refused[balanceKey.of(b.Txs[i].From)] != ""
		matches := run.refused == "" && run.Differs(b.Receipts[i]) == ""
		if n == i || matches || hopeless {
			continue
		}
		for earlier := range i {
			b.selected[earlier] = true
		}
		return
	}
}

// Replayed counts the transactions through an index that have been selected since Verify began.
func (b *Block) Replayed(index int) int { return len(b.selected.of(UpTo(index))) }
