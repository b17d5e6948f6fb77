package format

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
	"github.com/reckon/reckon/reconcile/record/internal/logline"
)

// This file reads the executions inside an entry, at any depth and under any name that says what they are.

// choose picks an entry's finds that are executions, one for each hash, and accounts for the others.
// own is the entry as its own fields give it.
func (p *Parser) choose(o object, finds []fields.Find, own *reconcile.Execution) (taken []fields.Find) {
	if len(finds) == 0 {
		return nil
	}
	o = o.located()
	fields.ShareChains(finds)
	places := map[common.Hash]int{}
	isCarried := carriedBy(finds)
	for _, f := range finds {
		at, seen := places[f.Hash]
		switch {
		case f.Kind == hashes.Operation && (own.HasHash() || isCarried(f)):
		case !p.takes(f, own):
			p.leave(o.lineOf(f.Hash), f, p.reasonFor(f))
		case !seen:
			places[f.Hash] = len(taken)
			taken = append(taken, f)
		case p.supersedes(f, taken[at]):
			taken[at] = f
		}
	}
	return taken
}

// carriedBy tells whether an operation's hash has its transaction's beside it, or in the receipt beside it.
func carriedBy(finds []fields.Find) func(fields.Find) bool {
	parents := map[string]bool{}
	for _, f := range finds {
		for up := 1; f.Kind == hashes.Transaction && up <= min(2, len(f.Path)); up++ {
			parents[strings.Join(f.Path[:len(f.Path)-up], ".")] = true
		}
	}
	return func(f fields.Find) bool { return parents[strings.Join(f.Path[:len(f.Path)-1], ".")] }
}

// supersedes reports whether a later mention of a hash says more of how it went.
func (p *Parser) supersedes(later, earlier fields.Find) bool {
	if (later.Prose == "") != (earlier.Prose == "") {
		return later.Prose == ""
	}
	holder := later.Holder()
	return p.probe.StatesStatus(holder) || logline.OutcomeOf(logline.FromRow(p.probe, holder).Message).Status != ""
}

// takes reports whether a find is an execution.
func (p *Parser) takes(f fields.Find, own *reconcile.Execution) bool {
	switch {
	case f.Kind < hashes.SomeHash, f.Elsewhere, p.fields.Ignores("txHash"):
		return false
	case !p.probe.IsListed(p.probe.FullPath(f.Place)) && len(p.probe.FullPath(fields.Place{})) > 0:
		return false
	case p.probe.IsMapped(f):
		return true
	case p.fields.Gives("txHash"), f.Bare && f.Kind < hashes.Operation:
		return false
	case f.Prose != "":
		// What an action was for, such as a refund, may well name another transaction.
		isAction := len(f.Path) == 1 && p.fields.Means(f.Path[0]) == "action" && own.Status != ""
		return !own.HasHash() && own.Claim == nil && !isAction && f.Kind >= hashes.Operation
	case !own.HasHash():
		return true
	}
	// Beside the entry's own hash, another counts if it has a status, or names what it did, as approveTx does.
	hasStatus := len(f.Holders) > 1 && p.probe.StatesStatus(f.Holder())
	isDeed := func(word string) bool { return hashes.IsAction(word) && !hashes.TransactionWords[word] }
	return hasStatus || (f.Kind >= hashes.Implied && slices.ContainsFunc(f.Words, isDeed))
}

// reasonFor is for a find that is not taken.
func (p *Parser) reasonFor(f fields.Find) Reason {
	chosen := p.fields.Ignores("txHash") || p.fields.ListPath != ""
	switch {
	case p.fields.Gives("txHash") && p.fields.ResemblesMapped(f):
		return Unplaced
	case chosen, p.fields.Gives("txHash"), f.Elsewhere, f.Prose != "", f.Kind < hashes.Implied:
		return Unclear
	}
	return Unplaced
}

// hashlessInner finds the objects with a status and no hash that are where executions have been. Each may be a phantom.
func (p *Parser) hashlessInner(o object, taken []fields.Find) (hashless []fields.Find) {
	filled := map[string]bool{}
	for _, f := range taken {
		p.addHolderPath(f)
		for n := range f.Path {
			filled[strings.Join(f.Path[:n], ".")] = true
		}
	}
	if !slices.ContainsFunc(o.row, fields.Cell.Nested) || (len(taken) == 0 && p.fields.StatesStatus(o.row)) {
		return nil
	}
	for _, pattern := range p.holderPaths {
		for _, at := range p.probe.Objects(o.row, pattern) {
			if !filled[strings.Join(at.Path, ".")] && p.reportsOutcome(at.Holder()) {
				hashless = append(hashless, fields.Find{Place: at})
			}
		}
	}
	return hashless
}

// maxHolderPaths bounds the work for a map of entries, in which each has a path of its own.
const maxHolderPaths = 20

func (p *Parser) addHolderPath(f fields.Find) {
	if len(f.Holders) < 2 || len(p.holderPaths) >= maxHolderPaths {
		return
	}
	if pattern := fields.Pattern(f.Path[:len(f.Path)-1]); !slices.Contains(p.holderPaths, pattern) {
		p.holderPaths = append(p.holderPaths, pattern)
	}
}

// reportsOutcome is false of a step such as a quote, which sends nothing.
func (p *Parser) reportsOutcome(row fields.Row) bool {
	e, _, _ := p.probe.Execution(row)
	sends := e.Action == "" || logline.IsAboutTransaction(e.Action)
	return p.probe.StatesStatus(row) && e.Status != "" && sends && len(p.probe.Finds(row, common.Hash{})) == 0
}

// readInner reads each find with what is said nearest to it. One with no hash is an execution that has none.
func (p *Parser) readInner(o object, finds []fields.Find, besideOwn bool) {
	if len(finds) == 0 {
		return
	}
	o = o.located()
	uses := map[string]int{}
	if own, named, _ := p.probe.Execution(o.row); besideOwn && named {
		uses[own.ID] = 1
	} else if len(finds) > 1 && !besideOwn {
		p.noteSharedClaim(own)
	}
	for _, f := range finds {
		row := p.fields.Nearest(f.Place, len(finds) == 1 && !besideOwn)
		if f.Hash != (common.Hash{}) {
			row = append(row, p.fields.Cell("txHash", f.Hash.Hex()))
		}
		inner := o
		inner.line = o.lineOf(f.Hash)
		p.put(inner, row, func(e *reconcile.Execution) error {
			if row.Has("id") {
				e.ID = numbered(e.ID, uses)
			}
			return p.completeInner(o, f, e, besideOwn)
		})
	}
}

// numbered tells apart the executions that share an id.
func numbered(id string, uses map[string]int) string {
	uses[id]++
	if uses[id] == 1 {
		return id
	}
	return fmt.Sprintf("%s/%d", id, uses[id])
}

func (p *Parser) completeInner(o object, f fields.Find, e *reconcile.Execution, besideOwn bool) error {
	e.ChainID = cmp.Or(f.ChainID, e.ChainID)
	if e.Action == "" && f.IsKey && slices.ContainsFunc(f.Words, hashes.SendingVerbs.Has) {
		e.Action = fields.Excerpt(f.Path[len(f.Path)-1], maxActionWidth)
	}
	if err := p.inherit(e, o.around); err != nil {
		return err
	}
	sharesStatus := besideOwn && (len(f.Holders) == 1 || !p.fields.StatesStatus(f.Holder()))
	switch {
	case sharesStatus && e.Status == reconcile.StatusFailure:
		// That the swap failed says nothing of the approval before it.
		e.Status, e.Error = reconcile.StatusPending, ""
	case e.Status == "" && f.Prose != "":
		e.Status = logline.OutcomeOf(f.Prose).Status
	}
	if e.Status != "" {
		return nil
	}
	return p.assumeStatus(o, f.Holder(), e)
}

// located is the object with the lines of all its hashes.
func (o object) located() object {
	if o.hashLines == nil {
		o.hashLines = map[common.Hash]int{}
		addHashLines(o.hashLines, o.line, o.text)
	}
	for _, a := range o.arrays {
		for _, it := range a.items {
			addHashLines(o.hashLines, it.line, it.text)
		}
	}
	return o
}

// lineOf is the line that a hash is first on, as far as that is known.
func (o object) lineOf(hash common.Hash) int { return cmp.Or(o.hashLines[hash], o.line) }

// addHashLines notes where the hashes are in a text that starts on a line.
func addHashLines(lines map[common.Hash]int, first int, text []byte) {
	const digits = 2 * common.HashLength
	for at := hashes.IndexHex(text, digits); at >= 0; at = hashes.IndexHex(text, digits) {
		first += bytes.Count(text[:at], []byte("\n"))
		hash := common.HexToHash(string(text[at : at+digits]))
		lines[hash] = cmp.Or(lines[hash], first)
		text = text[at+digits:]
	}
}
