package tui

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/tui/internal/view"
)

func TestLookingIntoATrade(t *testing.T) {
	m := open(demoSnapshot(t), 80, 24)
	for _, r := range demoReports {
		if r.Cause == forensics.Sandwich && r.Loss.String() == "10.9% ($217.73)" {
			m.ui.Router.Send(view.ShowReport{Report: r})
		}
	}
	shows := func(text string, want bool) {
		t.Helper()
		if strings.Contains(m.text(), text) != want {
			t.Errorf("%q is shown: want %t in\n%s", text, want, m.text())
		}
	}
	m.typed("f", "wait")
	shows("→ 2,000 dUSD to", true)
	m.typed("xwithout 1", "enter", "wait")
	shows("gets 1,955.01", true)
	m.typed("xat", "enter")
	shows("give places in the block", true)
	m.typed("xat 99", "enter", "wait")
	shows("from 0 to 4", true)

	m.typed("esc", "t", "wait")
	shows("transferFrom", true)
	m.typed("enter")
	shows("transferFrom", false)
	m.typed("esc")
	shows("It was sandwiched", true)

	for _, r := range demoReports {
		if r.Cause == forensics.SlippageLimit {
			m.ui.Router.Send(view.ShowReport{Report: r})
			m.typed("t", "wait")
			shows(`✗ "too little received"`, true)
			return
		}
	}
	t.Error("the demo has no trade that missed its limit")
}
