package triage

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBook(t *testing.T) *Book { return NewBook(NewFile(filepath.Join(t.TempDir(), "acks.jsonl"))) }

func isAcked(t *testing.T, b *Book, s Subject) bool {
	t.Helper()
	_, err := b.Refresh()
	must(t, err)
	return b.Lookup()(s) != nil
}

// An edit changes what was reported.
type edit func(*reconcile.Execution)

func phantom(edits ...edit) Subject {
	x := &reconcile.Execution{Source: "/logs/agent.jsonl", ID: "e1", Action: "pay rent"}
	for _, change := range edits {
		change(x)
	}
	return ExecutionSubject(x, reconcile.Phantom)
}

func moved(x *reconcile.Execution)       { x.Source = "/archive/agent.1.jsonl" }
func otherAction(x *reconcile.Execution) { x.Action = "pay tax" }
func otherAgent(x *reconcile.Execution)  { x.Agent = common.Address{7} }
func arrived(x *reconcile.Execution)     { x.Time = time.Now() }

func id(id string) edit       { return func(x *reconcile.Execution) { x.ID = id } }
func intent(name string) edit { return func(x *reconcile.Execution) { x.Intent = name } }
func hash(b byte) edit        { return func(x *reconcile.Execution) { x.TxHash = common.Hash{b} } }

func day(n int) edit {
	return func(x *reconcile.Execution) { x.Time = time.Date(2026, 12, n, 9, 0, 0, 0, time.UTC) }
}

func as(verdict reconcile.Verdict, s Subject) Subject {
	s.Verdict = string(verdict)
	return s
}

// released is a subject as the first release wrote it.
func released(s Subject) Subject {
	s.Fingerprint = ""
	return s
}

func rejected(source, line string) Subject {
	r := record.New(source)
	r.Reject(1, []byte(line), "bad")
	return LineSubject(r.Rejected[0])
}

func TestWhatANoteAppliesTo(t *testing.T) {
	const dated, plain = `2026-12-01T09:30:00Z timeout`, `{"id":"e1","status":"timeout"}`
	first, second := id("0123456789abcdef"), id("fedcba9876543210")
	for name, c := range map[string]struct {
		noted, seen Subject
		applies     bool
	}{
		"a moved transaction":        {phantom(hash(1)), phantom(hash(1), moved), true},
		"another transaction":        {phantom(hash(1)), phantom(hash(2), moved), false},
		"another verdict":            {phantom(hash(1)), as(reconcile.FalsePositive, phantom(hash(1), moved)), false},
		"another id in the batch":    {phantom(hash(1)), phantom(hash(1), id("e2")), false},
		"another agent, same bundle": {phantom(hash(1)), phantom(hash(1), moved, otherAgent), false},
		"a reworded action":          {phantom(hash(1)), phantom(hash(1), otherAction), true},
		"no id, and a later line":    {phantom(hash(1), first), phantom(hash(1), second, moved), true},
		"no id, and another action":  {phantom(hash(1), first), phantom(hash(1), second, otherAction), false},

		"no hash, moved with its time":    {phantom(day(1)), phantom(day(1), moved), true},
		"no hash, moved with its intent":  {phantom(intent("i"), day(1)), phantom(intent("i"), day(2), moved), true},
		"no hash, and nothing to go by":   {phantom(), phantom(moved), false},
		"no hash, another record and day": {phantom(day(1)), phantom(day(2), moved), false},
		"no hash, and ids start again":    {phantom(day(1)), phantom(day(2)), false},
		"no hash, and another action":     {phantom(day(1)), phantom(day(1), otherAction), false},
		"no hash, seen to arrive": {
			phantom(arrived), phantom(func(x *reconcile.Execution) { x.Time = time.Unix(1e9, 0) }), true,
		},

		"a moved line with a time": {rejected("/a.log", dated), rejected("/b.log", dated), true},
		"a line that any log has":  {rejected("/a.log", plain), rejected("/b.log", plain), false},
		"that line in its own log": {rejected("/a.log", plain), rejected("/a.log", plain), true},

		"released, moved":          {released(phantom(hash(1))), phantom(hash(1), moved), true},
		"released, no hash":        {released(phantom(day(1))), phantom(day(1)), true},
		"released, no hash, moved": {released(phantom(day(1))), phantom(day(1), moved), false},
		"released, a moved line":   {released(rejected("/a.log", dated)), rejected("/b.log", dated), true},
		"released, a later status": {released(phantom(hash(1), second)), phantom(hash(1), first), true},
		"released, a further duplicate": {
			as(reconcile.Duplicate, released(phantom(hash(1), first))),
			as(reconcile.Duplicate, phantom(hash(1), second)), false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBook(t)
			must(t, b.Write([]Subject{c.noted}, Note{Note: "refunded"}, false))
			if got := isAcked(t, b, c.seen); got != c.applies {
				t.Fatalf("the note applies: %v, want %v", got, c.applies)
			}
			must(t, b.Write([]Subject{c.seen}, Note{}, true))
			if isAcked(t, b, c.seen) {
				t.Error("the undo left it acknowledged")
			}
			if stands := isAcked(t, b, c.noted); stands == c.applies {
				t.Errorf("after the undo, the note stands where it was written: %v", stands)
			}
		})
	}
}

func TestOneUndoTakesBackNotesFromBeforeAndAfterAMove(t *testing.T) {
	b := newBook(t)
	before, after := phantom(hash(1)), phantom(hash(1), moved)
	must(t, b.Write([]Subject{before}, Note{Note: "asked"}, false))
	must(t, b.Write([]Subject{after}, Note{Note: "refunded"}, false))
	_, err := b.Refresh()
	must(t, err)
	ack := b.Lookup()(after)
	if ack == nil || ack.Note.Note != "refunded" || len(ack.Earlier) != 1 || ack.Earlier[0].Note != "asked" {
		t.Fatalf("the acknowledgement is %+v", ack)
	}
	must(t, b.Write([]Subject{after}, Note{}, true))
	if isAcked(t, b, after) || isAcked(t, b, before) {
		t.Error("a note is left")
	}
}

func TestAnEarlierReleaseCanUndoInASharedFile(t *testing.T) {
	b := newBook(t)
	s, note := phantom(hash(1)), Note{Note: "refunded"}
	must(t, b.Write([]Subject{s}, note, false))
	undo := Event{Subject: released(s), Undo: note.digest()}
	undo.Source = "agent.jsonl"
	must(t, b.log.Append([]Event{undo}))
	if isAcked(t, b, s) {
		t.Error("the note stands")
	}
}

func TestANoteStaysWithTheFileBehindASymlink(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) Subject {
		return phantom(func(x *reconcile.Execution) { x.Source = filepath.Join(dir, name) })
	}
	for _, name := range []string{"monday", "tuesday"} {
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	link := filepath.Join(dir, "current")
	must(t, os.Symlink("monday", link))
	b := newBook(t)
	must(t, b.Write([]Subject{in("current")}, Note{}, false))
	if !isAcked(t, b, in("current")) || !isAcked(t, b, in("monday")) {
		t.Error("the note is missing under one of the file's names")
	}
	must(t, os.Remove(link))
	must(t, os.Symlink("tuesday", link))
	if isAcked(t, b, in("current")) || !isAcked(t, b, in("monday")) {
		t.Error("the note went with the link")
	}
}
