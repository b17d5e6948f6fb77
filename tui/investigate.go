package tui

import (
	"context"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/reconcile/engine"
)

// investigate starts on a transaction, in the Investigate view.
func (m *model) investigate(hash common.Hash, chainID uint64) tea.Cmd {
	m.investigation.stop()
	if m.mode != investigating {
		m.mode, m.under = investigating, browsing
		m.inquiry.Home()
		m.cameFromField = m.selected() != nil
	}
	m.inquiry.Begin(hash)
	m.investigation = m.start(func(ctx context.Context, show func(func())) {
		q := m.inquiryOn(hash, chainID)
		q.OnStep = func(e forensics.Evidence) { show(func() { m.inquiry.Step(e) }) }
		report, err := m.source.Investigate(ctx, q)
		show(func() { m.inquiry.End(report, err) })
	})
	return m.investigation.await
}

func (m *model) inquiryOn(hash common.Hash, chainID uint64) engine.Inquiry {
	if hash == m.options.Open.TxHash {
		return m.options.Open // with its quote and its trader
	}
	return engine.Inquiry{TxHash: hash, ChainID: chainID}
}

// showInvestigations leads to the page that was last open in the view, and from within it to its home.
func (m *model) showInvestigations() {
	if m.mode == investigating || m.cameFromField {
		m.investigation.stop()
		m.inquiry.Home()
	}
	m.mode, m.under, m.cameFromField = investigating, browsing, false
}

func (m *model) investigateSelected() tea.Cmd {
	row := m.selected()
	if row.Result.Landed == (common.Hash{}) {
		m.message = "it has no mined transaction to investigate"
		return nil
	}
	return m.investigate(row.Result.Landed, row.ChainID)
}

func (m *model) pressInInquiry(k tea.KeyMsg) tea.Cmd {
	switch shown := m.inquiry.Shown(); {
	case m.inquiry.AtHome():
		return m.pressInLosses(k)
	case key.Matches(k, m.keys.ask) && shown != nil:
		m.askAnalyst()
	case key.Matches(k, m.keys.back) && m.inquiry.Talking().Busy():
		m.stopAsking()
	case key.Matches(k, m.keys.back):
		if m.inquiry.Running() {
			m.investigation.stop()
			m.message = "cancelled"
		}
		if m.inquiry.Back(); m.inquiry.AtHome() && m.cameFromField {
			m.mode = browsing
		}
	case key.Matches(k, m.keys.nextPane) && m.cameFromField && m.selected() != nil:
		// An execution's panes go round: Attribution, Investigation, and Disclosure if it has one.
		cmd := m.verifySelected()
		if cmd == nil {
			m.mode, m.message, m.scroll = reading, "", 0
		}
		return cmd
	case key.Matches(k, m.keys.open):
		if culprit := m.inquiry.Open(m.textWidth()); culprit != (common.Hash{}) {
			return m.investigate(culprit, shown.ChainID)
		}
	case key.Matches(k, m.keys.recheck) && shown != nil:
		m.inquiry.Close()
		return m.investigate(shown.TxHash, shown.ChainID)
	default:
		m.inquiry.Move(m.textWidth(), m.layout().page, func(from, page, last int) int { return m.travel(k, from, page, last) })
	}
	return nil
}
