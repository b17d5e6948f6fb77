package fields

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/hashes"
)

// A Find is 32 bytes, at any depth of a row, that are no block's hash, topic or the like.
type Find struct {
	hashes.Mention
	Place
	Kind hashes.Kind
	// Elsewhere is set if its label speaks of an earlier transaction, or of someone else's.
	Elsewhere bool
	// Prose is the text that it is in, or "" if it is a whole value.
	Prose string
}

// A Place is where a value is in a row.
type Place struct {
	Path []string
	// Holders are the objects around it, the row itself first.
	Holders []Row
}

func (p Place) child(name string) Place {
	return Place{Path: append(slices.Clip(p.Path), name), Holders: p.Holders}
}

func (p Place) inside(c Cell, children Row) Place {
	if c.Text[0] == '{' {
		p.Holders = append(slices.Clip(p.Holders), asHolder(children))
	}
	return p
}

// Holder is the nearest object around it.
func (p Place) Holder() Row { return p.Holders[len(p.Holders)-1] }

// maxSearchDepth bounds the work, since each level is parsed again.
const maxSearchDepth = 24

// Finds lists a row's finds in order. It leaves out the row's own hash, and whatever is at the skipped paths.
func (r *Reader) Finds(row Row, own common.Hash, skipped ...string) []Find {
	w := walk{Reader: r, own: own, skipped: skipped}
	var top Place
	for _, c := range row {
		if !mayHoldHash(c) || strings.HasPrefix(c.field, "claim") || c.field == "id" || c.field == "intent" {
			continue
		}
		if c.field == "txHash" && holds(c, own) {
			continue
		}
		if top.Holders == nil {
			top.Holders = []Row{asHolder(row)}
		}
		w.cell(c, top, nil)
	}
	return w.finds
}

func holds(c Cell, hash common.Hash) bool {
	held, _, err := ParseHash(c.Text)
	return err == nil && held == hash
}

// maxMembers is the most that an object has unless it is a map of entries.
const maxMembers = 256

// asHolder leaves the entries out of a large map, since each of them would be compared with all the others.
func asHolder(row Row) Row {
	if len(row) <= maxMembers {
		return row
	}
	return slices.DeleteFunc(slices.Clone(row), func(c Cell) bool { return c.field == "" })
}

func mayHoldHash(c Cell) bool {
	return hashes.HasHex(c.Text, 2*common.HashLength) || hashes.HasHex(c.Name, 2*common.HashLength)
}

type walk struct {
	*Reader
	own     common.Hash
	skipped []string
	finds   []Find
}

// cell takes the words of the nearest name above it too.
func (w *walk) cell(c Cell, at Place, above []string) {
	if len(w.skipped) > 0 && slices.Contains(w.skipped, strings.Join(at.child(c.Name).Path, ".")) {
		return
	}
	label := hashes.Words(c.Name)
	var children Row
	if len(at.Path) < maxSearchDepth {
		children = w.Children(c)
	}
	at = at.child(c.Name)
	if keyed := hashes.Scan(c.Name); len(keyed) > 0 {
		label = above
		w.key(keyed[0], c, children, at, above)
	}
	if isIndex(c.Name) {
		label = above
	}
	if children == nil {
		w.value(c.Text, at, label, above)
		return
	}
	at = at.inside(c, children)
	for _, child := range children {
		if mayHoldHash(child) {
			w.cell(child, at, label)
		}
	}
}

// key reads a hash that is a member's name. What stands under it says whether it is a transaction's.
func (w *walk) key(m hashes.Mention, c Cell, children Row, at Place, above []string) {
	f := Find{Mention: m, Place: at, Kind: hashes.Unknown}
	if children != nil {
		f.Place = at.inside(c, children).child("*")
	}
	outer := hashes.KindOf(above)
	isTransfer := children.Names("from") && children.Names("to")
	switch {
	case children != nil && (w.StatesStatus(children) || isTransfer || outer == hashes.Transaction):
		f.Kind = hashes.Transaction
	case outer == hashes.Other:
		f.Kind = hashes.Other
	}
	w.add(f)
}

func (w *walk) value(text string, at Place, label, above []string) {
	mentions := hashes.Scan(text)
	hash, _, err := ParseHash(text)
	if err != nil || len(mentions) == 0 {
		for _, f := range InProse(text, mentions) {
			f.Place = at
			w.add(f)
		}
		return
	}
	f := Find{Mention: mentions[len(mentions)-1], Place: at}
	f.Hash = hash
	f.Label = hashes.Label{Words: label, IsKey: true}
	f.Kind = kindOfName(label, above, at.Holder())
	f.Elsewhere = hashes.IsElsewhere(label)
	if f.Link && f.Kind != hashes.Secret {
		f.Kind = hashes.Transaction
	}
	w.add(f)
}

// InProse makes finds of the mentions in a text. They have no place.
func InProse(text string, mentions []hashes.Mention) (finds []Find) {
	for _, m := range mentions {
		f := Find{Mention: m, Prose: text, Kind: hashes.KindOf(m.Words), Elsewhere: hashes.IsElsewhere(m.Words)}
		if m.Link {
			f.Kind = hashes.Transaction
		}
		finds = append(finds, f)
	}
	return finds
}

var (
	// envelopes say nothing of what is under them.
	envelopes = hashes.VocabularyOf("data message content args params request")
	// otherName is for names whose words run together, or have more after them.
	otherName = regexp.MustCompile(`found|block|sha$|root|topic|digest|signature|checksum|prompt|content`)
	// archives hold transactions that are the agent's all the same.
	archives = hashes.VocabularyOf("history logs recent latest last")
)

func kindOfName(label, above []string, holder Row) hashes.Kind {
	kind := hashes.KindOf(label)
	outer := hashes.KindOf(above)
	switch {
	case kind == hashes.SomeHash && holder.IsChained():
		return hashes.Other
	case (kind == hashes.SomeHash || kind == hashes.Unknown) && outer == hashes.Other && !envelopes.AnyOf(above):
		return hashes.Other
	case kind == hashes.Unknown && otherName.MatchString(strings.Join(label, "")):
		return hashes.Other
	case kind == hashes.SomeHash && (outer >= hashes.Implied || slices.ContainsFunc(label, hashes.IsAction)):
		return max(outer, hashes.Implied)
	case kind == hashes.Implied && !hashes.IsAction(label[len(label)-1]) && !slices.Contains(label, "hash"):
		return hashes.Unknown
	case kind == hashes.Unknown && outer == hashes.Transaction && strings.HasSuffix(above[len(above)-1], "s"):
		return hashes.Implied // as in "transactions": {"first": "0x…"}
	}
	return kind
}

// IsChained reports whether the row's "hash" is that of a block, or of an entry in a hash-chained log.
func (row Row) IsChained() bool { return row.Names("parenthash", "prevhash", "previoushash") }

func (w *walk) add(f Find) {
	for i, name := range f.Path {
		words := hashes.Words(name)
		if hashes.IsSecret(words) {
			f.Kind = hashes.Secret
		}
		if i < len(f.Path)-1 && hashes.IsElsewhere(words) && !archives.AnyOf(words) {
			f.Elsewhere = true
		}
	}
	if w.IsMapped(f) && f.Kind != hashes.Secret {
		w.found["txHash"] = true
		f.Kind, f.Elsewhere = hashes.Transaction, false
	}
	if f.Hash != w.own && f.MayBeHash() {
		w.finds = append(w.finds, f)
	}
}

// MayBeHash is false of what is known to be something else, of padded numbers, and of digests with no 0x.
func (f Find) MayBeHash() bool {
	switch f.Kind {
	case hashes.Other:
		return false
	case hashes.Unknown:
		isSignature := f.IsKey && len(f.Words) == 1 && (f.Words[0] == "r" || f.Words[0] == "s")
		return !f.Bare && !isSignature && f.Hash.Big().BitLen() > 200
	}
	return true
}

// IsMapped reports whether a find is at the path that a rule gives for the hash.
func (r *Reader) IsMapped(f Find) bool {
	parts := r.pathOf("txHash")
	if parts == nil || f.Prose != "" {
		return false
	}
	isListed := len(f.Path) == len(parts)+1 && isIndex(f.Path[len(parts)])
	return slices.EqualFunc(parts, f.Path, fits) || (isListed && slices.EqualFunc(parts, f.Path[:len(parts)], fits))
}

// ResemblesMapped reports whether a find has the name that a rule's path for the hash ends in.
func (r *Reader) ResemblesMapped(f Find) bool {
	parts := r.pathOf("txHash")
	return len(parts) > 0 && len(f.Path) > 0 && fits(parts[len(parts)-1], f.Path[len(f.Path)-1])
}

// FullPath is a place's path from the top of its document.
func (r *Reader) FullPath(at Place) []string { return slices.Concat(r.within, at.Path) }

// ShareChains gives every find of a hash the chain that a link to it shows.
func ShareChains(finds []Find) {
	linked := map[common.Hash]uint64{}
	for _, f := range finds {
		linked[f.Hash] = cmp.Or(linked[f.Hash], f.ChainID)
	}
	for i := range finds {
		finds[i].ChainID = linked[finds[i].Hash]
	}
}
