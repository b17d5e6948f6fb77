package triage

import (
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/reckon/reckon/reconcile"
)

// A Book holds the notes that have been read from a Log. It is safe for concurrent use.
type Book struct {
	log Log
	mu  sync.Mutex
	// notes are those that stand, in the log's order. Lookups share the map and its slices, so neither is changed.
	notes map[key][]Event
}

// NewBook reads nothing yet.
func NewBook(log Log) *Book { return &Book{log: log} }

// Refresh takes in what anyone has added, and reports whether there was anything.
func (b *Book) Refresh() (changed bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	events, whole, err := b.log.News()
	if err != nil || (len(events) == 0 && !whole) {
		return false, err
	}
	notes := map[key][]Event{}
	if !whole {
		maps.Copy(notes, b.notes)
	}
	for _, e := range events {
		k := e.key()
		if e.Undo == "" {
			notes[k] = append(slices.Clip(notes[k]), e)
		} else {
			notes[k] = afterUndo(notes[k], e)
		}
	}
	b.notes = notes
	return true, nil
}

// afterUndo drops the note that an undo names, and the earlier ones on the same subject.
func afterUndo(notes []Event, undo Event) []Event {
	for i, named := range slices.Backward(notes) {
		if undo.takesBack(named) {
			isSame := func(e Event) bool { return e.Subject == named.Subject }
			earlier := slices.DeleteFunc(slices.Clone(notes[:i]), isSame)
			return append(earlier, notes[i+1:]...)
		}
	}
	return notes
}

func (undo Event) takesBack(note Event) bool {
	// A colleague's earlier release writes no fingerprint.
	if undo.Fingerprint == "" {
		note.Fingerprint = ""
	}
	return undo.Subject == note.Subject && undo.Undo == note.digest()
}

// Write adds a note to each subject, or with undo takes back every note that applies to it.
func (b *Book) Write(subjects []Subject, note Note, undo bool) error {
	f := b.finder()
	var events []Event
	for _, s := range subjects {
		if undo {
			events = append(events, undoing(f.notesOn(s), note)...)
			continue
		}
		s.Source = f.realName(s.Source)
		events = append(events, Event{Subject: s, Note: note})
	}
	return b.log.Append(events)
}

// undoing names each note by the subject that it was written on, so that it is gone wherever it applied.
func undoing(notes []Event, by Note) (undos []Event) {
	named := map[Subject]bool{}
	for _, e := range slices.Backward(notes) {
		if !named[e.Subject] {
			named[e.Subject] = true
			undos = append(undos, Event{Subject: e.Subject, Undo: e.digest(), Note: by})
		}
	}
	return undos
}

// Lookup returns a function, for one goroutine, that finds a subject's acknowledgement as things stand now, or nil.
func (b *Book) Lookup() func(Subject) *Ack {
	f := b.finder()
	return func(s Subject) *Ack {
		var notes []Note
		for _, e := range f.notesOn(s) {
			notes = append(notes, e.Note)
		}
		if len(notes) == 0 {
			return nil
		}
		last := len(notes) - 1
		return &Ack{Note: notes[last], Earlier: notes[:last]}
	}
}

// MayHaveNote returns a test that costs far less than a look-up.
func (b *Book) MayHaveNote() func(*reconcile.Execution) bool {
	notes := b.finder().notes
	return func(x *reconcile.Execution) bool {
		return len(notes) > 0 && len(notes[Subject{ID: x.ID, TxHash: x.TxHash, Verdict: Noted}.key()]) > 0
	}
}

// A finder matches subjects with the notes and the file system of one moment.
type finder struct {
	log       Log
	notes     map[key][]Event
	realNames map[string]string
}

func (b *Book) finder() finder {
	b.mu.Lock()
	defer b.mu.Unlock()
	return finder{log: b.log, notes: b.notes, realNames: map[string]string{}}
}

func (f finder) notesOn(s Subject) (notes []Event) {
	for _, e := range f.notes[s.key()] {
		sameRecord := e.Source == f.log.Scope(s.Source) || f.realName(e.Source) == f.realName(s.Source)
		if e.covers(s, sameRecord) {
			notes = append(notes, e)
		}
	}
	return notes
}

// realName is what the log calls a record once its symlinks are resolved.
func (f finder) realName(source string) string {
	if name, known := f.realNames[source]; known {
		return name
	}
	path := source
	// Any other source, such as standard input or a sweep, is no path.
	if filepath.IsAbs(source) {
		if resolved, err := filepath.EvalSymlinks(source); err == nil {
			path = resolved
		}
	}
	f.realNames[source] = f.log.Scope(path)
	return f.realNames[source]
}
