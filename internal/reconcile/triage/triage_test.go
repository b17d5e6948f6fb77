package triage

import (
	"path/filepath"
	"testing"
)

func TestAnUndoTakesBackOnlyWhatItsAuthorSaw(t *testing.T) {
	path := filepath.Join(t.TempDir(), "acks.jsonl")
	day := NewBook(NewFile(path))
	night := NewBook(NewFile(path))
	subject := Subject{Source: "/a/agent.jsonl", ID: "e1", Verdict: "phantom"}
	write := func(b *Book, text string, undo bool) {
		if err := b.Write([]Subject{subject}, Note{Note: text}, undo); err != nil {
			t.Fatal(err)
		}
	}
	read := func() *Ack {
		if _, err := night.Refresh(); err != nil {
			t.Fatal(err)
		}
		return night.Lookup()(subject)
	}
	write(day, "seen", false)
	read()
	write(day, "unseen", false)
	write(night, "", true)
	if ack := read(); ack == nil || ack.Note.Note != "unseen" || len(ack.Earlier) > 0 {
		t.Errorf("after the undo there is %+v", ack)
	}
	write(night, "", true)
	if read() != nil {
		t.Error("a second undo leaves the note")
	}
}
