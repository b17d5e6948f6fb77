package engine

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/reconcile/record"
)

// clockSkew is how far an agent's clock may be ahead of ours.
const clockSkew = time.Minute

// records are the open feeds, and what reading them has shown. Only the goroutine that
// reads the feeds writes here, and it holds the engine's lock to do so.
type records struct {
	feeds []Feed
	// books are the feeds that are flight logs.
	books []*logbook.Book
	// entries has each execution's, by its feed and its place there.
	entries [][]*entry

	// loading is set until all have been read to their ends once, and behind while there is more to read now.
	loading, behind bool
	readingReport
	// By source: its latest execution's time, and when it last changed.
	latest, modified map[string]time.Time
}

// A readingReport is all that the records hold besides executions.
type readingReport struct {
	rejected []record.Rejection
	notes    []string
	awaited  []string
	// partial is set while a record is known to lack executions, so that nothing can be called missing from it.
	partial bool
}

func (a readingReport) equal(b readingReport) bool {
	return a.partial == b.partial && slices.Equal(a.rejected, b.rejected) &&
		slices.Equal(a.notes, b.notes) && slices.Equal(a.awaited, b.awaited)
}

// openRecords returns what it has opened also with an error. changed is as in logbook.Open.
func openRecords(o Options, changed func()) (*records, error) {
	r := &records{
		feeds:    slices.Clone(o.Feeds),
		loading:  true,
		latest:   map[string]time.Time{},
		modified: map[string]time.Time{},
	}
	o.Reading.AgentGiven = len(o.Policy.Agents) > 0
	for _, path := range o.Records {
		feed, err := OpenRecord(path, o.Reading, changed)
		if err != nil {
			return r, err
		}
		if slices.Contains(r.sources(), feed.Held().Source()) {
			_ = feed.Close() // it was named twice, and never read
			continue
		}
		if book, ok := feed.(*logbook.Book); ok {
			r.books = append(r.books, book)
		}
		r.feeds = append(r.feeds, feed)
	}
	r.entries = make([][]*entry, len(r.feeds))
	return r, nil
}

func (r *records) close() (err error) {
	for _, feed := range r.feeds {
		err = errors.Join(err, feed.Close())
	}
	return err
}

// sources never change, and need no lock.
func (r *records) sources() (sources []string) {
	for _, feed := range r.feeds {
		sources = append(sources, feed.Held().Source())
	}
	return sources
}

// take returns the entries of the executions that the feeds have gained or changed, and those of them that are new.
func (r *records) take(now time.Time) (changed, added []*entry) {
	for f, feed := range r.feeds {
		held := feed.Held()
		r.entries[f] = append(r.entries[f], make([]*entry, len(held.Executions)-len(r.entries[f]))...)
		for _, i := range held.Changed() {
			x := held.Executions[i]
			if r.entries[f][i] == nil {
				r.entries[f][i] = &entry{}
				added = append(added, r.entries[f][i])
			}
			r.entries[f][i].reset(x)
			changed = append(changed, r.entries[f][i])
			if at := writtenAt(held, i, !r.loading, now); at.After(r.latest[x.Source]) {
				r.latest[x.Source] = at
			}
		}
	}
	return changed, added
}

// updateReport reports whether anything that a snapshot shows has changed.
func (r *records) updateReport() (changed bool) {
	var report readingReport
	r.behind = false
	for _, feed := range r.feeds {
		held := feed.Held()
		for _, note := range held.Notes {
			report.notes = append(report.notes, filepath.Base(held.Source())+": "+note)
		}
		if held.Awaited {
			report.awaited = append(report.awaited, held.Source())
		}
		report.rejected = append(report.rejected, held.Rejected...)
		report.partial = report.partial || held.Behind || held.Partial
		r.behind = r.behind || held.Behind
		r.modified[held.Source()] = held.Modified
	}
	changed = r.loading || !report.equal(r.readingReport)
	r.readingReport = report
	r.loading = r.loading && r.behind
	return changed
}

// writtenAt is an execution's time. One in the future would hide a silence until then, so it
// gives way to when the line was written, or to zero if that is not known. arrived is set for a line that is new.
func writtenAt(held *record.Record, i int, arrived bool, now time.Time) time.Time {
	switch at := held.Executions[i].Time; {
	case !at.After(now.Add(clockSkew)):
		return at
	case arrived:
		return cmp.Or(held.Modified, now)
	case i == len(held.Executions)-1 && !held.Behind:
		return held.Modified
	}
	return time.Time{}
}

// load takes in what the records have gained. The entries that it returns are busy until they are restored.
func (e *Engine) load() []*entry {
	e.mu.Lock()
	changed, added := e.records.take(e.options.Now())
	if len(added) > 0 && len(e.records.feeds) > 1 {
		e.entries = mergeByTime(e.records.entries)
	} else {
		e.entries = append(e.entries, added...)
	}
	reportChanged := e.records.updateReport()
	e.mu.Unlock()
	if len(changed) > 0 || reportChanged {
		e.tracker.AddPublic(e.chains()...)
		e.markDirty()
	}
	return changed
}
