// Package logview is the Flight view's home: a log's standing, and its steps, batches, anchors and findings.
package logview

import (
	"cmp"
	"slices"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/paint"
)

// A list is what one tab shows.
type list int

const (
	stepsTab list = iota
	batchesTab
	anchorsTab
	findingsTab
	tabs
)

// Model is which log and list are showing, and the place in each list.
type Model struct {
	logs []engine.Flight
	log  int
	tab  list
	// A cursor stays on the last row until it is moved.
	moved           [tabs]bool
	cursor, offsets [tabs]int
}

// Set gives the view the logs as they now stand.
func (m *Model) Set(logs []engine.Flight) {
	m.logs, m.log = logs, min(m.log, max(0, len(logs)-1))
	for tab := range tabs {
		last := max(0, m.count(tab)-1)
		if m.cursor[tab] = min(m.cursor[tab], last); !m.moved[tab] && tab != findingsTab {
			m.cursor[tab] = last
		}
	}
}

// Log is the one that is showing, or nil.
func (m *Model) Log() *engine.Flight {
	if len(m.logs) == 0 {
		return nil
	}
	return &m.logs[m.log]
}

func (m *Model) count(tab list) int {
	switch f := m.Log(); {
	case f == nil:
		return 0
	case tab == findingsTab && f.Audit != nil:
		return len(f.Audit.Findings)
	default:
		return [tabs]int{len(f.Steps), len(f.Batches), len(f.Anchors)}[tab]
	}
}

// NextTab shows the next list.
func (m *Model) NextTab() { m.tab = (m.tab + 1) % tabs }

// NextLog shows another of the open logs.
func (m *Model) NextLog(step int) {
	if len(m.logs) > 1 {
		*m = Model{logs: m.logs, log: (m.log + step + len(m.logs)) % len(m.logs)}
		m.Set(m.logs)
	}
}

// Move takes the cursor to where travel says.
func (m *Model) Move(travel func(from, last int) int) {
	m.moveTo(m.tab, travel(m.cursor[m.tab], m.count(m.tab)-1))
}

func (m *Model) moveTo(tab list, row int) {
	m.tab, m.moved[tab], m.cursor[tab] = tab, true, max(0, min(row, m.count(tab)-1))
}

// Select shows a step of a log.
func (m *Model) Select(log int, seq uint64) {
	m.NextLog(log - m.log)
	m.moveTo(stepsTab, m.Log().Find(seq))
}

// Step is the selected one, if steps are showing.
func (m *Model) Step() (seq uint64, ok bool) {
	if m.tab != stepsTab || m.count(stepsTab) == 0 {
		return 0, false
	}
	return m.Log().Steps[m.cursor[stepsTab]].Seq, true
}

// Follow goes from an anchor to its first batch, and from a batch or a finding to its
// first step. A finding that has evidence returns that instead.
func (m *Model) Follow() *flight.Evidence {
	f, at := m.Log(), m.cursor[m.tab]
	switch {
	case m.count(m.tab) == 0:
	case m.tab == batchesTab:
		m.moveTo(stepsTab, f.Find(f.Batches[at].FirstSeq))
	case m.tab == anchorsTab:
		m.moveTo(batchesTab, slices.IndexFunc(f.Batches, func(b flight.Batch) bool { return f.Anchors[at].Covers(b.Index) }))
	case m.tab == findingsTab && f.Audit.Findings[at].Evidence != nil:
		return f.Audit.Findings[at].Evidence
	case m.tab == findingsTab && f.Audit.Findings[at].Seq != nil:
		m.moveTo(stepsTab, f.Find(*f.Audit.Findings[at].Seq))
	}
	return nil
}

// SeekDivergence goes to the next step, or the previous, that the chain does not bear out, and reports whether there is one.
func (m *Model) SeekDivergence(step int) bool {
	f := m.Log()
	if f == nil || len(f.Divergent) == 0 {
		return false
	}
	m.moveTo(stepsTab, f.Find(paint.Seek(f.Divergent, f.Steps[m.cursor[stepsTab]].Seq, step, cmp.Compare)))
	return true
}
