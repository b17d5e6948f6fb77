package tui

import (
	"context"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/flight/hub/audit"
)

func (m *model) auditor() audit.Auditor {
	return audit.Auditor{Client: m.options.Hub, Verifier: m.source.Verifier()}
}

// showFlight shows the logs, and the hub if there is none or they are showing already.
func (m *model) showFlight() tea.Cmd {
	if m.under = browsing; m.options.Hub != nil && (m.mode == inLog || m.logs.Log() == nil) {
		return m.showHub()
	}
	m.mode = inLog
	return nil
}

func (m *model) showHub() tea.Cmd {
	if m.mode = inHub; m.hub.Blank() && !m.auditing.running() {
		return m.auditHub()
	}
	return nil
}

// visit shows an agent's page, or with nil the hub's own.
func (m *model) visit(agent *common.Address) tea.Cmd {
	m.auditing.stop()
	m.hub.Visit(agent)
	return m.showHub()
}

func (m *model) auditHub() tea.Cmd {
	m.auditing.stop()
	m.hub.Done, m.hub.Total = 0, 0
	auditor, address := m.auditor(), m.hub.Address()
	m.auditing = m.start(func(ctx context.Context, show func(func())) {
		progress := func(done, total int) { show(func() { m.hub.Done, m.hub.Total = done, total }) }
		var fill func()
		var err error
		if address == nil {
			var o *audit.Overview
			o, err = auditor.Overview(ctx, progress)
			fill = func() { m.hub.SetOverview(o) }
		} else {
			var a *audit.Agent
			a, err = auditor.Agent(ctx, *address, progress)
			fill = func() { m.hub.SetAgent(a) }
		}
		if err != nil {
			fill = func() { m.hub.Fail(err) }
		}
		show(fill)
	})
	return m.auditing.await
}

func (m *model) pressInHub(k tea.KeyMsg) tea.Cmd {
	switch keys := m.keys; {
	case key.Matches(k, keys.back) && m.hub.Address() != nil:
		return m.visit(nil)
	case key.Matches(k, keys.back):
		m.mode = browsing
	case key.Matches(k, keys.nextPane):
		m.hub.NextTab()
	case key.Matches(k, keys.next, keys.previous):
		if !m.hub.SeekDivergence(m.direction(k)) {
			m.message = "nothing here needs attention"
		}
	case key.Matches(k, keys.recheck, keys.recheckAll):
		return m.auditHub()
	case key.Matches(k, keys.filter):
		return m.askForAgent()
	case key.Matches(k, keys.open, keys.verify):
		return m.openFromHub()
	default:
		m.hub.Move(m.travelInList(k))
	}
	return nil
}

func (m *model) askForAgent() tea.Cmd {
	m.prompt = &prompt{label: "agent ", hint: "an address, or its start; esc cancels", changed: func(text string) { m.hub.Seek(text) }, submit: func(text string) tea.Cmd {
		if text = strings.TrimSpace(text); common.IsHexAddress(text) {
			m.prompt = nil
			return m.visit(new(common.HexToAddress(text)))
		} else if !m.hub.Seek(text) {
			m.message = "the hub lists no agent whose address starts so"
			return nil
		}
		m.prompt = nil
		return m.openFromHub()
	}}
	return m.visit(nil)
}

func (m *model) openFromHub() tea.Cmd {
	switch agent, proof, evidence := m.hub.Selected(); {
	case agent != nil:
		return m.visit(agent)
	case evidence != nil:
		return m.openProof(evidence, nil)
	case proof != nil:
		m.verification.stop()
		auditor, address := m.auditor(), m.hub.Address()
		var open func() tea.Cmd
		m.message, m.verification = "fetching the proof…", m.start(func(ctx context.Context, show func(func())) {
			d, err := auditor.Fetch(ctx, *address, proof.BatchID, proof.Seq)
			show(func() {
				if err != nil {
					m.message = err.Error()
				} else if m.mode == inHub && m.hub.Address() == address {
					open = func() tea.Cmd { return m.openProof(d, nil) }
				}
			})
		})
		m.verification.then = func() tea.Cmd {
			if open == nil {
				return nil
			}
			return open()
		}
		return m.verification.await
	}
	return nil
}
