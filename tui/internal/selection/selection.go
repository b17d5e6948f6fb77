// Package selection holds what the operator has in view: the engine's latest snapshot,
// its rows in some order and under some filter, and the selected execution.
package selection

import (
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/filter"
	"github.com/reckon/reckon/tui/internal/job"
	"github.com/reckon/reckon/tui/internal/rows"
)

// Source is where snapshots come from.
type Source interface {
	Snapshot() *engine.Snapshot
}

// Model is shared by the views. Only its own methods change its exported fields.
type Model struct {
	Snapshot *engine.Snapshot
	Rows     *rows.View
	// Cursor is a position in the list.
	Cursor int
	// Terms are the filter as it was typed, or "" if there is none.
	Terms string
	// Order is the one that was last asked for. Rows has it once Sorting has ended.
	Order   rows.Order
	Sorting *job.Job

	source Source
	jobs   *job.Runner
	names  map[common.Address]string
	now    func() time.Time
	keep   filter.Filter
	// chosen is nil until the first key, and until then the cursor follows the newest execution.
	chosen *choice
}

// A choice is the execution that the operator selected. It outlasts a filter that hides it.
type choice struct {
	key engine.Key
	// index is where it last was among all the rows.
	index int
}

// New starts from the source's present snapshot. names are those that a filter may use.
func New(source Source, jobs *job.Runner, names map[common.Address]string, now func() time.Time) *Model {
	m := &Model{source: source, jobs: jobs, names: names, now: now}
	first := source.Snapshot()
	m.set(first, rows.Sort(first.Rows, m.Order).Filter(nil))
	return m
}

// Refresh brings in the latest snapshot. Sorting grows with the record, so it is a job, and one runs at a time.
func (m *Model) Refresh() {
	if m.Sorting.Running() {
		return // it refreshes again when it ends
	}
	snapshot := m.source.Snapshot()
	if m.Order == m.Rows.Order && sameSlice(snapshot.Rows, m.Rows.All) {
		m.Snapshot = snapshot
		return
	}
	order := m.Order
	terms := m.Terms
	keep := m.keep
	m.Sorting = m.jobs.Start(func(_ context.Context, post job.Post) {
		sorted := rows.Sort(snapshot.Rows, order).Filter(keep)
		post(func() {
			if m.Terms != terms {
				sorted = sorted.Filter(m.keep)
			}
			m.set(snapshot, sorted)
		})
	})
	m.Sorting.OnEnd = m.Refresh
}

func sameSlice(a, b []engine.Row) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
}

// set keeps the cursor on the same execution, or if that is hidden on the next.
func (m *Model) set(snapshot *engine.Snapshot, listed *rows.View) {
	m.Snapshot = snapshot
	m.Rows = listed
	if len(listed.Listed) == 0 {
		return
	}
	if m.chosen == nil {
		m.Cursor = listed.PositionOfColumn(len(listed.Columns) - 1)
		return
	}
	m.chosen.index = listed.Find(m.chosen.key, m.chosen.index)
	m.Cursor = listed.Position(m.chosen.index)
}

// Selected is the row under the cursor, or nil if the list is empty.
func (m *Model) Selected() *engine.Row {
	if m.Cursor >= len(m.Rows.Listed) {
		return nil
	}
	return m.Rows.Row(m.Cursor)
}

// MoveTo selects the row at a position, or the nearest one.
func (m *Model) MoveTo(position int) {
	m.Cursor = max(0, min(position, len(m.Rows.Listed)-1))
	if row := m.Selected(); row != nil {
		m.chosen = &choice{key: row.Key(), index: int(m.Rows.Listed[m.Cursor])}
	}
}

// StopFollowing keeps the cursor on the selected execution when newer ones arrive.
func (m *Model) StopFollowing() {
	if m.chosen == nil && m.Selected() != nil {
		m.MoveTo(m.Cursor)
	}
}

// SortBy changes the order.
func (m *Model) SortBy(order rows.Order) {
	m.Order = order
	m.Refresh()
}

// Filtered reports whether a filter applies.
func (m *Model) Filtered() bool { return m.keep != nil }

// SetFilter applies a filter at once. If the terms are wrong, the last filter stays.
func (m *Model) SetFilter(terms string) error {
	keep, err := filter.Parse(terms, filter.Context{Names: m.names, Now: m.now()})
	if err != nil {
		return err
	}
	if keep == nil {
		terms = ""
	}
	m.Terms = terms
	m.keep = keep
	m.set(m.Snapshot, m.Rows.Filter(keep))
	return nil
}
