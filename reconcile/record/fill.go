package record

import (
	"cmp"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
	"github.com/reckon/reckon/reconcile/record/internal/format"
)

// A filler puts what a parser reads into a record.
type filler struct {
	*Record
	arrived time.Time
	// replaying is set while a file is read again from its start.
	replaying bool
}

func (f *filler) Execution(line int, e *reconcile.Execution, named bool) {
	if !named {
		e.Line = int32(line)
		e.ID = f.identify(e)
	}
	arrived := f.arrived
	if f.replaying && len(f.attempts(e.ID)) > 0 {
		arrived = time.Time{}
	}
	f.Put(line, e, arrived)
	if !named {
		f.shareStatus(e)
	}
}

func (f *filler) Update(line int, e *reconcile.Execution) {
	if len(f.attempts(cmp.Or(f.aliases[e.ID], e.ID))) > 0 {
		f.Execution(line, e, true)
	}
}

func (f *filler) Unread(u format.Unread) { f.ledger.add(u) }

func (f *filler) Summarise(s format.Summary) { f.settle(s) }

// maxNotes bounds notes that quote the record.
const maxNotes = 20

func (f *filler) Note(text string) {
	if len(f.Notes) < maxNotes && !slices.Contains(f.Notes, text) {
		f.Notes = append(f.Notes, text)
	}
}

// A pipe is read in the background, since it may block for ever.
type pipe struct {
	events chan func(*filler)
	done   chan struct{}
	stop   func()
	err    error
	// began is when it was opened. What was waiting in it then did not arrive live.
	began time.Time
}

func startPipe(in io.Reader, options fields.Options) *pipe {
	p := &pipe{events: make(chan func(*filler), slice), done: make(chan struct{}), began: time.Now()}
	p.stop = sync.OnceFunc(func() { close(p.done) })
	go func() {
		parser := format.NewParser(p, options)
		parser.Live = true
		err := parser.Read(in)
		p.send(func(*filler) { p.err = err })
	}()
	return p
}

func (p *pipe) send(event func(*filler)) {
	select {
	case p.events <- event:
	case <-p.done:
	}
}

func (p *pipe) Execution(line int, e *reconcile.Execution, named bool) {
	p.send(func(f *filler) { f.Execution(line, e, named) })
}

func (p *pipe) Update(line int, e *reconcile.Execution) {
	p.send(func(f *filler) { f.Update(line, e) })
}

func (p *pipe) Unread(u format.Unread) { p.send(func(f *filler) { f.Unread(u) }) }

func (p *pipe) Summarise(s format.Summary) { p.send(func(f *filler) { f.Summarise(s) }) }

func (p *pipe) Reject(line int, content []byte, reason string) {
	rejection := newRejection(line, content, reason)
	p.send(func(f *filler) { f.addRejection(rejection) })
}

func (p *pipe) Note(text string) { p.send(func(f *filler) { f.Note(text) }) }

const (
	drainTime = 50 * time.Millisecond
	// burst is more lines in that time than a live agent writes.
	burst = 100
)

func (p *pipe) drain(r *Record) error {
	f := &filler{Record: r}
	if !r.Behind && time.Since(p.began) > settleTime {
		f.arrived = time.Now()
	}
	for taken, end := 0, time.After(drainTime); ; taken++ {
		select {
		case event := <-p.events:
			event(f)
		case <-end:
			r.Behind = taken > burst
			return p.err
		}
	}
}
