package tui

import (
	"context"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/chain"
	"github.com/reckon/reckon/internal/engine"
)

// maxPrompt is longer than any explorer's link.
const maxPrompt = 300

// A job is an investigation under way. Its messages name it, so that those of a cancelled one are dropped.
type job struct {
	cancel context.CancelFunc
	events chan jobMsg
}

// A jobMsg has a step, or else ends its job.
type jobMsg struct {
	job    *job
	step   *forensics.Evidence
	report *forensics.Report
	err    error
}

func (j *job) await() tea.Msg {
	if msg, open := <-j.events; open {
		return msg
	}
	return nil
}

// investigate starts on a transaction, in the Investigate view.
func (m *model) investigate(hash common.Hash, chainID uint64) tea.Cmd {
	m.cancelJob()
	if m.mode != investigating {
		m.showInvestigations()
		m.inquiry.Home()
		m.cameFromField = m.selected() != nil
	}
	m.inquiry.Begin(hash)
	ctx, cancel := context.WithCancel(m.ctx)
	j := &job{cancel, make(chan jobMsg)}
	m.job = j
	send := func(msg jobMsg) {
		select {
		case j.events <- msg:
		case <-ctx.Done():
		}
	}
	m.working.Go(func() {
		defer close(j.events)
		q := engine.Inquiry{TxHash: hash, ChainID: chainID}
		if hash == m.options.Open.TxHash {
			q = m.options.Open // with its quote and its trader
		}
		q.OnStep = func(e forensics.Evidence) { send(jobMsg{job: j, step: &e}) }
		report, err := m.source.Investigate(ctx, q)
		send(jobMsg{job: j, report: report, err: err})
	})
	return j.await
}

func (m *model) progress(msg jobMsg) tea.Cmd {
	switch {
	case msg.job != m.job:
	case msg.step != nil:
		m.inquiry.Step(*msg.step)
		return m.job.await
	default:
		m.inquiry.End(msg.report, msg.err)
		m.cancelJob()
	}
	return nil
}

func (m *model) cancelJob() {
	if m.job != nil {
		m.job.cancel()
		m.job = nil
	}
}

func (m *model) showInvestigations() {
	if m.mode, m.under = investigating, browsing; m.inquiry.Past == nil {
		m.inquiry.Past = m.source.Investigations()
	}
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
	case key.Matches(k, m.keys.back):
		if m.inquiry.Running() {
			m.cancelJob()
			m.message = "cancelled"
		}
		wasHome := m.inquiry.AtHome()
		if m.inquiry.Back(); wasHome || (m.inquiry.AtHome() && m.cameFromField) {
			m.mode = browsing
		}
	case key.Matches(k, m.keys.open):
		if culprit := m.inquiry.Open(m.textWidth()); culprit != (common.Hash{}) {
			return m.investigate(culprit, shown.ChainID)
		}
	case key.Matches(k, m.keys.recheck) && shown != nil:
		m.inquiry.Back()
		return m.investigate(shown.TxHash, shown.ChainID)
	default:
		m.inquiry.Move(m.textWidth(), m.layout().page, func(from, page, last int) int { return m.travel(k, from, page, last) })
	}
	return nil
}

// paste goes into the prompt if that is open, and otherwise is a transaction or nothing. It is never keys.
func (m *model) paste(text string) tea.Cmd {
	if m.prompt != nil {
		m.typeIn([]rune(text))
		return nil
	}
	return m.submit(text)
}

func (m *model) submit(text string) tea.Cmd {
	hash, chainID, ok := chain.ParseTx(text)
	if !ok {
		m.message = "that is not a transaction: give 0x and 64 hex digits, or an explorer link"
		return nil
	}
	m.prompt, m.message = nil, ""
	return m.investigate(hash, chainID)
}

func (m *model) typeIn(runes []rune) {
	m.prompt = append(m.prompt, runes[:min(len(runes), maxPrompt-len(m.prompt))]...)
}

// pressInPrompt takes every letter as text, q too.
func (m *model) pressInPrompt(k tea.KeyMsg) tea.Cmd {
	switch k.Type {
	case tea.KeyCtrlC:
		return tea.Quit
	case tea.KeyEsc:
		m.prompt = nil
	case tea.KeyEnter:
		return m.submit(string(m.prompt))
	case tea.KeyBackspace:
		m.prompt = m.prompt[:max(0, len(m.prompt)-1)]
	case tea.KeyCtrlU:
		m.prompt = m.prompt[:0]
	case tea.KeyRunes:
		m.typeIn(k.Runes)
	}
	return nil
}
