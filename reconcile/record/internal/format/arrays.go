package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/internal/keeperhub/reply"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

// This file decides which of a document's arrays hold its executions.

// topObject reads an object that is an execution, or holds them.
func (d *document) topObject() error {
	line, text, err := d.members("", nil)
	if err != nil {
		return err
	}
	o := object{line: line, text: text, arrays: d.arrays, hashLines: d.hashLines}
	o.row, err = d.fields.Object(text)
	switch {
	case d.streamed:
		for _, f := range d.fields.Finds(o.row, common.Hash{}) {
			d.leave(o.lineOf(f.Hash), f, d.reasonFor(f))
		}
	case err != nil:
		d.reject(line, text, err)
	case d.readDialect(o):
	case reply.Is(o.row.Member):
		d.entry(o)
	case d.fields.ListPath != "" && d.lines.fixed == 0:
		return fmt.Errorf("it has no array at %.60q, which --map names", d.fields.ListPath)
	default:
		return d.readArrays(o)
	}
	return nil
}

func (d *document) readArrays(o object) error {
	own, _, _ := d.probe.Execution(o.row)
	var withHashes, withStatuses []*array
	for _, a := range d.arrays {
		switch {
		case own.HasHash(): // an execution may have lists of its own, such as logs or steps
		case d.hasHashes(a):
			withHashes = append(withHashes, a)
		case own.Claim == nil && d.hasStatuses(a):
			withStatuses = append(withStatuses, a)
		}
	}
	switch {
	case len(withHashes) == 1 && d.readHashList(o, withHashes[0]):
	case len(withHashes) > 0:
		d.readHolders(o, withHashes)
		for _, a := range withStatuses {
			d.sink.Note(fmt.Sprintf("the items of %.40q have statuses but no hash, and are not read", a.path))
		}
	case len(withStatuses) > 0 && o.row.Has("id"):
		const note = "an object with an id is read as one execution, and its %.40q are not"
		d.sink.Note(fmt.Sprintf(note, withStatuses[0].path))
		d.readObject(o)
	case len(withStatuses) > 1:
		const choice = "both %.40q and %.40q could be its executions: name one with --map executions=PATH"
		return fmt.Errorf(choice, withStatuses[0].path, withStatuses[1].path)
	case len(withStatuses) == 1:
		d.readHolders(o, withStatuses)
	case d.isEmptyList(o, own):
		d.sink.Note("its list of executions is empty")
	default:
		d.readObject(o)
	}
	return nil
}

func (d *document) isEmptyList(o object, own *reconcile.Execution) bool {
	isExecution := own.HasHash() || o.row.Has("id") || own.Action != "" || own.Claim != nil || own.Error != "" ||
		own.Status == reconcile.StatusFailure || own.ReadOnly
	hasEmpty := slices.ContainsFunc(d.arrays, func(a *array) bool { return len(a.items) == 0 })
	return hasEmpty && !isExecution && len(d.probe.Finds(o.row, common.Hash{})) == 0
}

// readHolders reads the items of some arrays, and then whatever else the object holds.
func (d *document) readHolders(o object, holders []*array) {
	var paths []string
	for _, a := range holders {
		paths = append(paths, a.path)
	}
	finds := d.fields.Finds(o.row, common.Hash{}, paths...)
	d.outside = map[common.Hash]bool{}
	for _, f := range finds {
		d.outside[f.Hash] = true
	}
	hadStatuses := d.statusesGiven
	for _, a := range holders {
		if a.path == "runs" && o.row.Member("pageSize") != "" {
			slices.Reverse(a.items) // KeeperHub lists the newest first
		}
		d.statusesGiven = false
		for _, it := range a.items {
			d.element(it, a)
		}
	}
	d.statusesGiven = hadStatuses
	finds = slices.DeleteFunc(finds, func(f fields.Find) bool { return !d.outside[f.Hash] })
	d.readInner(o, d.choose(o, finds, &reconcile.Execution{}), false)
}

// readHashList reads an execution that lists its hashes, each of which gets its status.
// It reports false for a plain list in an object.
func (d *document) readHashList(o object, listed *array) bool {
	head, _, _ := strings.Cut(listed.path, ".")
	isList := func(c fields.Cell) bool { return c.Name == head || c.Name == listed.path }
	row := slices.DeleteFunc(slices.Clone(o.row), isList)
	own, named, err := d.probe.Execution(row)
	isPlain := err == nil && own.Status == "" && own.Error == "" && own.Claim == nil
	if isPlain || slices.ContainsFunc(listed.items, func(it item) bool { return it.text.Kind() != '"' }) {
		return false
	}
	for i, it := range listed.items {
		hash := d.fields.Cell("txHash", strings.ReplaceAll(strings.Trim(string(it.text), `"`), `\/`, "/"))
		d.put(o, append(slices.Clip(row), hash), func(e *reconcile.Execution) error {
			if named && i > 0 {
				e.ID = fmt.Sprintf("%s/%d", e.ID, i+1)
			}
			if len(listed.items) > 1 {
				d.noteSharedClaim(e)
				e.Claim = nil
				e.ExpectedOut = nil
				e.Nonce = nil
				e.Authorization, e.Operation = nil, nil
				e.Intent = ""
			}
			return nil
		})
	}
	for _, f := range d.fields.Finds(o.row, common.Hash{}, listed.path) {
		d.leave(o.line, f, d.reasonFor(f))
	}
	return true
}

func (p *Parser) noteSharedClaim(e *reconcile.Execution) {
	if e.Claim != nil || e.ExpectedOut != nil {
		p.sink.Note("a claim or a quote beside several hashes is not checked, since nothing says whose it is")
	}
}

// kind is what an array's name says of the hashes in it.
func (a *array) kind() hashes.Kind {
	if hashes.IsSecret(hashes.Words(a.path)) {
		return hashes.Secret
	}
	return hashes.KindOf(hashes.Words(a.path[strings.LastIndexByte(a.path, '.')+1:]))
}

func (d *document) hasHashes(a *array) bool {
	if a.kind() == hashes.Secret {
		return false
	}
	defer d.probe.Enter(a.path)()
	return slices.ContainsFunc(a.items, func(it item) bool {
		if !hashes.HasHex([]byte(it.text), 2*common.HashLength) {
			return false
		}
		row, err := d.probe.Object(it.text)
		if err != nil {
			_, _, err := fields.ParseHash(strings.ReplaceAll(string(it.text), `\/`, "/"))
			return err == nil && (a.kind() != hashes.Other || a.path == "data")
		}
		e, _, _ := d.probe.Execution(row)
		isTaken := func(f fields.Find) bool { return d.takes(f, e) }
		isBlock := !d.probe.StatesStatus(row) && (row.IsChained() || a.path == "blocks")
		return (e.HasHash() && !isBlock) || slices.ContainsFunc(d.probe.Finds(row, e.TxHash), isTaken)
	})
}

// maxSurveyed is how many of an array's items are looked at for a status.
const maxSurveyed = 50

func (d *document) hasStatuses(a *array) bool {
	defer d.probe.Enter(a.path)()
	return slices.ContainsFunc(a.items[:min(len(a.items), maxSurveyed)], func(it item) bool {
		row, err := d.probe.Object(it.text)
		return err == nil && (d.probe.StatesStatus(row) || d.probe.Gives("status") && row.Has("id"))
	})
}

// element reads an item of an array of executions.
func (d *document) element(it item, a *array) {
	if a.path != "" && a.kind() == hashes.Secret {
		return
	}
	defer d.fields.Enter(a.path)()
	defer d.probe.Enter(a.path)()
	o := object{line: it.line, text: it.text}
	for _, row := range a.around {
		o.around = append(o.around, *row)
	}
	var err error
	switch it.text.Kind() {
	case '"':
		d.listed(o, strings.ReplaceAll(string(it.text), `\/`, "/"))
		return
	case '{':
		o.row, err = d.fields.Object(it.text)
	default:
		err = fmt.Errorf("an execution is an object or a hash, and this is %q", fields.Excerpt(string(it.text), 30))
	}
	if err != nil {
		d.reject(it.line, it.text, err)
		return
	}
	d.readObject(o)
}

// leaveItem accounts for an item of an array that the operator did not choose.
func (d *document) leaveItem(it item, a *array) {
	if kind := a.kind(); kind != hashes.Secret && kind != hashes.Other {
		d.leaveText(it.line, it.text, Unclear)
	}
}
