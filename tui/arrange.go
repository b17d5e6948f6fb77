package tui

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/filter"
	"github.com/reckon/reckon/tui/internal/header"
	"github.com/reckon/reckon/tui/internal/rows"
)

// This file keeps what is shown in step with the engine, the order and the filter.

// arrange brings in the latest snapshot. The work grows with the record, so it is done beside the keys, one pass at a time.
func (m *model) arrange() tea.Cmd {
	if m.arranging.running() {
		return nil // it looks again when it ends
	}
	s, order, terms, keep := m.source.Snapshot(), m.order, m.terms, m.keep
	if all := m.rows.All; order == m.rows.Order && len(s.Rows) == len(all) && (len(all) == 0 || &s.Rows[0] == &all[0]) {
		m.show(s, m.rows)
		return nil
	}
	m.arranging = m.start(func(_ context.Context, show func(func())) {
		view := rows.Arrange(s.Rows, order).Filter(keep)
		show(func() {
			if m.terms != terms {
				view = view.Filter(m.keep)
			}
			m.show(s, view)
		})
	})
	m.arranging.then = m.arrange
	return m.arranging.await
}

// show keeps the cursor on the same execution, or if that is hidden on the next.
func (m *model) show(s *engine.Snapshot, view *rows.View) {
	was := m.selected()
	switch {
	case view == m.rows || len(view.Listed) == 0:
	case m.tailing || m.anchor == nil:
		m.cursor = view.Place(int(view.Columns[len(view.Columns)-1]))
	default:
		index, _ := view.Find(m.anchor.key, m.anchor.index)
		m.cursor, m.anchor.index = view.Place(index), index
	}
	m.snapshot, m.rows, m.notices = s, view, header.Notices(s, m.options.now())
	m.field.Set(view, m.inner())
	m.list.Set(view)
	m.logs.Set(s.Flights)
	if now := m.selected(); m.view() == reading && now == nil {
		m.mode, m.under = browsing, browsing
	} else if m.mode == reading && was != nil && now.Key() != was.Key() {
		m.scroll = 0
	}
}

// An anchor is the execution that the operator chose. It outlasts a filter that hides it.
type anchor struct {
	key   engine.Key
	index int
}

func (m *model) selected() *engine.Row {
	if m.rows == nil || m.cursor >= len(m.rows.Listed) {
		return nil
	}
	return m.rows.Row(m.cursor)
}

func (m *model) moveTo(place int) {
	m.cursor, m.scroll = max(0, min(place, len(m.rows.Listed)-1)), 0
	m.dropAnchor()
}

func (m *model) dropAnchor() {
	if row := m.selected(); row != nil {
		m.anchor = &anchor{row.Key(), int(m.rows.Listed[m.cursor])}
	}
}

func (m *model) setFilter(terms string) error {
	keep, err := filter.Parse(terms, filter.Context{Names: m.options.Names, Now: m.options.now()})
	if err != nil {
		return err
	}
	if m.terms, m.keep = terms, keep; keep == nil {
		m.terms = ""
	}
	m.show(m.snapshot, m.rows.Filter(keep))
	return nil
}

// askForFilter filters as it is typed. While that makes no sense, the last that did stays.
func (m *model) askForFilter() {
	const hint = "verdict: via: to: chain: since:2h !acked"
	before := m.terms
	p := &prompt{label: "/", hint: hint, text: []rune(before), cursor: len([]rune(before))}
	p.changed = func(text string) { _ = m.setFilter(text) } // enter says what is wrong
	p.cancelled = func() { p.changed(before) }
	p.submit = func(text string) tea.Cmd {
		if err := m.setFilter(text); err != nil {
			m.message = err.Error()
		} else {
			m.prompt = nil
		}
		return nil
	}
	m.prompt, m.mode = p, browsing
}

func (m *model) sortBy(order rows.Order) tea.Cmd {
	m.order, m.message = order, "sorted "+order.String()
	return m.arrange()
}
