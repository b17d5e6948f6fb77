package tui

import (
	"context"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/filter"
	"github.com/reckon/reckon/internal/render/checkreport"
)

// This file runs the Investigate view's home. Replays cost calls, so trades are investigated only once it has been opened.

func (m *model) atLosses() bool { return m.mode == investigating && m.inquiry.AtHome() }

// sumLosses brings the page up to date with the list, beside the keys, and then investigates what is waiting.
func (m *model) sumLosses() tea.Cmd {
	if m.summing.running() || !m.atLosses() || m.summed == m.rows {
		return nil
	}
	// The terms have been read once. A filter on causes must not hide what has yet to be given one.
	keep, _ := filter.Parse(m.terms, filter.Context{Names: m.options.Names, Now: m.options.now(), KeepUnchecked: true, KeepUnexplained: true})
	view := m.rows
	m.summed = view
	m.summing = m.start(func(_ context.Context, show func(func())) {
		var rows []*engine.Row
		for i := range view.All {
			if keep == nil || keep(&view.All[i]) {
				rows = append(rows, &view.All[i])
			}
		}
		l := m.source.Losses(rows, checkreport.Title)
		show(func() { m.losses.Set(l) })
	})
	m.summing.then = m.surveyTrades
	return m.summing.await
}

func (m *model) surveyTrades() tea.Cmd {
	todo := m.losses.Todo()
	if m.survey.running() || m.losses.Paused || len(todo) == 0 {
		return nil
	}
	m.survey = m.start(func(ctx context.Context, _ func(func())) { m.source.InvestigateAll(ctx, todo, func() {}) })
	m.survey.then = func() tea.Cmd {
		m.summed = nil // more may have arrived meanwhile
		return nil
	}
	return m.survey.await
}

func (m *model) pressInLosses(k tea.KeyMsg) tea.Cmd {
	switch e, chosen := m.losses.Selected(); {
	case key.Matches(k, m.keys.back):
		m.mode = browsing
	case key.Matches(k, m.keys.nextPane):
		m.losses.NextBreakdown()
	case key.Matches(k, m.keys.mark):
		m.survey.stop()
		m.losses.Paused, m.summed = !m.losses.Paused, nil
	case key.Matches(k, m.keys.recheck, m.keys.recheckAll):
		m.source.RetryTrades()
		m.losses.Paused, m.summed, m.message = false, nil, "trying again those that failed or could not be replayed"
	case chosen && key.Matches(k, m.keys.open, m.keys.investigate):
		m.cameFromField = false
		r, err := m.source.Investigation(e.Key)
		if err != nil || r.Cause != e.Cause {
			return m.investigate(e.TxHash, e.ChainID)
		}
		m.inquiry.Show(r)
	default:
		m.losses.Move(m.travelInList(k))
	}
	return nil
}
