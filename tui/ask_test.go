package tui

import (
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/llm"
	"github.com/reckon/reckon/internal/llm/llmtest"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/tui/internal/view"
)

// atSandwich is the demo's sandwich, with a model that gives these replies.
func atSandwich(t *testing.T, width, height int, replies ...llmtest.Reply) (*model, *llmtest.Server) {
	server := llmtest.NewServer(t, replies...)
	settings := llm.Settings{APIKey: llmtest.Key, BaseURL: server.URL}
	m := openOn(&fakeSource{snapshot: demoSnapshot(t)}, Options{Model: settings}, width, height)
	m.typed("kkkkkkkki", "wait")
	return m, server
}

func answered(t *testing.T, width, height int) (*model, *llmtest.Server) {
	m, server := atSandwich(t, width, height, llmtest.Use("simulate", `{"before":4}`), llmtest.Say(
		"Run last, it would have got 1,954.36 GEM [E11]. "+
			"Alone it gets 1,955.01 GEM [E6], so the sandwich cost it 10.9% ($217.73) [E8]. "+
			"It paid 2,000 dUSD either way [E11]. Do not worry."))
	m.typed("A", "what if it had run last?", "enter", "wait")
	return m, server
}

func TestGoldenAnalyst(t *testing.T) {
	wantGolden(t, "analyst", func(width, height int) *model {
		m, _ := answered(t, width, height)
		return m
	})
}

func TestAskingOverSeveralTurns(t *testing.T) {
	m, server := answered(t, 80, 24)
	m.shows(t, "> A model's words", "Dropped 1 of 4")
	m.typed("j", "enter")
	m.shows(t, "── Evidence", "E11 simulate", "gasUsed")
	server.Script(llmtest.Use("trace_transaction", `{"index":1}`), llmtest.Say(
		"\x1b]52;c;eA==\a [E1]\nAs before, it paid 2,000 dUSD [E11]. The front-run paid 6,000 dUSD [E12]."))
	m.typed("A", "enter", "and \u202ethe front leg?", "enter", "wait")
	m.shows(t, "E12 trace", "Dropped 1 of 3")
	m.shows(t, "│ As before, it paid 2,000 dUSD. [E11]", "│ The front-run paid 6,000 dUSD. [E12]")
	last := server.Requests()[3]
	if strings.Count(last.Body, "The investigation:") != 1 || !strings.Contains(last.Body, "what if it had run last?") {
		t.Errorf("the second question went as %s", last.Body)
	}
	wantFit(t, "analyst", m)

	// The report's page gains the evidence, and the report that is kept does not.
	m, _ = answered(t, 80, 24)
	m.typed("esc", "G")
	m.shows(t, "── Investigation", "> E11 simulate")
	if len(demoReports[m.selected().Hash()].Trail) != 10 {
		t.Error("the engine's report was changed")
	}
	m.typed("A", "esc")
	m.shows(t, "what if it had run last?")
	m.typed("r", "wait", "A", "esc", "esc")
	if !m.atList() {
		t.Errorf("running it again left pages behind:\n%s", m.text())
	}
}

func TestAQuestionShowsItsProgressAndCanBeLeft(t *testing.T) {
	for _, keys := range []string{"esc", "2", "r"} {
		stalled := llmtest.Reply{Text: "unchecked", Break: llmtest.Stalled}
		m, server := atSandwich(t, 80, 24, llmtest.Overloaded(), llmtest.Use("get_trade", "{}"), stalled)
		m.typed("A", "why?", "enter")
		stages := []string{
			"loading the block…", "waiting for claude-", "is overloaded", "reading the trade…", "E11 trade",
		}
		for _, doing := range stages {
			m.Update(m.trade().Asking.Await())
			m.shows(t, doing, "esc cancel")
		}
		testkit.Eventually(t, "the model stalls", func() bool { return len(server.Requests()) == 3 })
		m.typed("A")
		if m.ui.Footer.Prompt != nil {
			t.Error("a second question can be typed beside the first")
		}
		m.typed(keys)
		if m.trade().Asking.Running() || strings.Contains(m.text(), "unchecked") {
			t.Errorf("after %s:\n%s", keys, m.text())
		}
		if keys == "esc" {
			m.shows(t, "E11 trade", "No answer: it was cancelled.", "A ask")
		}
	}
}

func TestAReportThatNoLongerHoldsIsNotAskedAbout(t *testing.T) {
	for _, change := range []func(*forensics.Report){
		func(r *forensics.Report) { r.Cause = forensics.TokenTax },
		func(r *forensics.Report) { r.Trail[4].Text = strings.Replace(r.Trail[4].Text, "1,742", "1,743", 1) },
	} {
		m, _ := atSandwich(t, 80, 24)
		stale := *m.trade().Report()
		stale.Trail = slices.Clone(stale.Trail)
		change(&stale)
		m.ui.Router.Send(view.ShowReport{Report: &stale})
		m.typed("A", "why?", "enter", "wait")
		m.shows(t, "No answer: node.test: the investigation no longer comes out")
	}
}
