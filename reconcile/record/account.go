package record

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile/record/internal/format"
)

// An Account says how a source was read.
type Account struct {
	// Format names what it was read as.
	Format string
	// Hashes is how many different values in it may be transactions' hashes, and Read how many are in executions.
	Hashes, Read int
	// PassedOver counts its lines and entries that concern no transaction.
	PassedOver int
	Samples    []Sample
	// Warnings are the record's notes, without the one that only gives PassedOver.
	Warnings []string
}

// A Sample is the start of a line, with no secret in it. As is the status that it was read as, or "passed over".
type Sample struct {
	Line     int
	As, Text string
}

// Account says how the source has been read so far.
func (r *Record) Account() Account {
	read := map[common.Hash]bool{}
	for _, e := range r.Executions {
		if e.HasHash() {
			read[e.TxHash] = true
		}
	}
	a := Account{
		Format:     r.ledger.summary.Format,
		Hashes:     len(read) + len(r.ledger.unread) + r.ledger.uncounted,
		Read:       len(read),
		PassedOver: r.ledger.summary.PassedOver,
	}
	for _, s := range r.ledger.summary.Samples {
		a.Samples = append(a.Samples, Sample(s))
	}
	a.Warnings = slices.DeleteFunc(slices.Clone(r.Notes), func(note string) bool {
		return note == passedOverNote(a.PassedOver)
	})
	return a
}

// A ledger keeps track of what a source holds besides executions.
type ledger struct {
	summary format.Summary
	// unread has the hashes that no execution has, by their hex. Beyond maxUnread they are only counted.
	unread    map[string]format.Unread
	uncounted int
	// stale is set if the hashes or the executions have changed since they were compared.
	stale bool
	// These are the notes and the ids of the rejections that were made from the above, and are replaced with them.
	unreadNotes, notes []string
	rejections         map[string]bool
}

const maxUnread = 100_000

func (l *ledger) add(u format.Unread) {
	earlier, seen := l.unread[u.Hex]
	// A line is rejected only once.
	isRejected := seen && earlier.Line == u.Line && (u.Why == format.Rejected || earlier.Why == format.Rejected)
	if isRejected {
		u.Why = format.Rejected
	}
	switch {
	case seen && earlier.Why >= u.Why && !isRejected:
		return
	case !seen && len(l.unread) >= maxUnread && (u.Why < format.Unplaced || len(l.unread) >= 2*maxUnread):
		l.uncounted++
	case l.unread == nil:
		l.unread = map[string]format.Unread{u.Hex: u}
	default:
		u.Path = cmp.Or(u.Path, earlier.Path)
		l.unread[u.Hex] = u
	}
	l.stale = true
}

// settle brings the notes and rejections about what was not read up to date.
func (r *Record) settle(summary format.Summary) {
	l := &r.ledger
	l.summary = summary
	if l.stale && len(l.unread) > 0 {
		r.strikeRead()
		r.reportUnread()
	}
	l.stale = false
	r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return slices.Contains(l.notes, note) })
	l.notes = append(passedOverNotes(summary), l.unreadNotes...)
	r.Notes = append(r.Notes, l.notes...)
}

func passedOverNote(lines int) string {
	return "lines that concern no transaction are passed over: " + show.Number(lines)
}

func passedOverNotes(s format.Summary) (notes []string) {
	if s.PassedOver > 0 {
		notes = append(notes, passedOverNote(s.PassedOver))
	}
	if s.Unbacked > 0 {
		const note = "%s of them, from line %d on, said that something succeeded and named no transaction"
		notes = append(notes, fmt.Sprintf(note, show.Number(s.Unbacked), s.UnbackedLine))
	}
	return notes
}

// strikeRead takes out the hashes that some line was read for after all.
func (r *Record) strikeRead() {
	lengths := map[int]bool{}
	for hex := range r.ledger.unread {
		lengths[len(hex)] = true
	}
	for _, e := range r.Executions {
		hex := e.TxHash.Hex()
		for length := range lengths {
			delete(r.ledger.unread, hex[:length])
		}
	}
}

// reportUnread rejects the lines whose hashes may be executions, and notes the others.
func (r *Record) reportUnread() {
	l := &r.ledger
	r.Rejected = slices.DeleteFunc(r.Rejected, func(old Rejection) bool { return l.rejections[old.ID] })
	l.rejections = map[string]bool{}
	l.unreadNotes = nil
	unread := slices.SortedFunc(maps.Values(l.unread), func(a, b format.Unread) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), strings.Compare(a.Hex, b.Hex))
	})
	var unclear []format.Unread
	for _, u := range unread {
		switch u.Why {
		case format.Rejected:
		case format.Unclear:
			unclear = append(unclear, u)
		default:
			r.rejectUnread(u)
		}
	}
	// A file with hashes, none of which was read, must not pass as clean.
	if len(unclear) > 0 && len(r.Executions)+len(r.Rejected) == 0 {
		r.rejectUnread(unclear[0])
	}
	if len(unclear) > 0 {
		account := r.Account()
		l.unreadNotes = []string{fmt.Sprintf(
			"hashes read: %s of %s. Nothing marks the others as transactions that it sent, such as the one %s",
			show.Number(account.Read), show.Number(account.Hashes), placeOf(unclear[0]))}
	}
}

func (r *Record) rejectUnread(u format.Unread) {
	rejection := newRejection(u.Line, []byte(u.Hex), whyUnread(u))
	r.ledger.rejections[rejection.ID] = true
	r.addRejection(rejection)
}

func placeOf(u format.Unread) string {
	if u.Path == "" {
		return fmt.Sprintf("on line %d", u.Line)
	}
	return fmt.Sprintf("under %.60q on line %d", u.Path, u.Line)
}

func whyUnread(u format.Unread) string {
	switch {
	case u.Why == format.Shortened:
		return fmt.Sprintf("the hash %s… is shortened, and no line has all of it", u.Hex)
	case u.Why == format.Withheld:
		return "a value is labelled both as a transaction and as a key or secret, so it is not looked up"
	case u.Path != "":
		return fmt.Sprintf("the hash under %.60q may be an execution, and is not read", u.Path)
	case u.Why == format.Unclear:
		return "its hash may be an execution, and is not read" // nothing says that it is no key, so it is not shown
	}
	return fmt.Sprintf("the hash %.10s… may be an execution, and is not read", u.Hex)
}
