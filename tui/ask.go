package tui

import (
	"context"
	"errors"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/forensics/analyst"
	"github.com/reckon/reckon/internal/forensics/analyst/cited"
	"github.com/reckon/reckon/internal/llm"
	"github.com/reckon/reckon/tui/internal/inquiry"
)

// This file puts the operator's questions to the analyst.

// askAnalyst opens the page of questions, and the prompt unless one is under way.
func (m *model) askAnalyst() {
	r, talk := *m.inquiry.Shown(), m.inquiry.Talk()
	if talk.Analyst == nil {
		var api *llm.API
		if api, talk.Unavailable = llm.NewAPI(m.options.Model); talk.Unavailable != nil {
			return
		}
		q := m.inquiryOn(r.TxHash, r.ChainID)
		talk.Analyst = analyst.New(api, &r, func(ctx context.Context) (*forensics.Lab, error) { return m.source.OpenLab(ctx, q, &r) })
	}
	if talk.Busy() {
		return
	}
	m.prompt = &prompt{label: "ask: ", hint: "enter sends; esc cancels", submit: func(question string) tea.Cmd {
		if strings.TrimSpace(question) == "" {
			return nil
		}
		m.prompt = nil
		return m.send(talk, question)
	}, cancelled: func() {
		if talk.Empty() {
			m.inquiry.Back()
		}
	}}
}

func (m *model) send(talk *inquiry.Talk, question string) tea.Cmd {
	m.stopAsking()
	talk.Begin(question)
	a := talk.Analyst
	m.asked, m.asking = talk, m.start(func(ctx context.Context, show func(func())) {
		answer, err := a.Ask(ctx, question, func(p analyst.Progress) { show(func() { talk.Step(p) }) })
		show(func() { talk.End(answer, err) })
	})
	return m.asking.await
}

func (m *model) stopAsking() {
	if m.asking.stop(); m.asked.Busy() {
		m.asked.End(cited.Answer{}, errors.New("it was cancelled"))
	}
	m.asked = nil
}

// dropClosedTalk stops a question whose report has been closed, since nobody could read its answer.
func (m *model) dropClosedTalk() {
	if m.asked != nil && !m.inquiry.Holds(m.asked) {
		m.stopAsking()
	}
}
