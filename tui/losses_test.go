package tui

import "testing"

func TestTheLossesAreInvestigatedOnlyWhenAskedFor(t *testing.T) {
	m := open(demoSnapshot(t), 80, 24, "jkn", "wait")
	if m.survey != nil {
		t.Fatal("trades are investigated before the view is opened")
	}
	m.source.(*still).stuck = true
	m.typed("2", "wait")
	m.shows(t, "investigating: 21 to go")
	stopped := m.survey
	m.typed("space")
	m.Update(stopped.await())
	m.typed("wait")
	if m.shows(t, "paused, with 21 to go", "space resume"); m.survey.running() {
		t.Error("it goes on while paused")
	}

	m.source.(*still).stuck = false
	m.typed("space", "wait")
	m.Update(m.survey.await())
	m.typed("wait", "wait", "jj")
	m.shows(t, "$1,929.90 lost by 14 of 23 trades", "3 of 23")
	chosen, _ := m.losses.Selected()
	if m.typed("enter"); m.inquiry.Shown() == nil || m.inquiry.Shown().TxHash != chosen.TxHash {
		t.Fatalf("the row opens:\n%s", m.text())
	}
	m.typed("esc")
	m.shows(t, "3 of 23")

	// The sums follow the filter, and the cursor its trade.
	m.typed("1/cause:sandwich", "enter", "2", "wait")
	m.shows(t, "Losses /cause:sandwich", "$962.54 lost by 6 of 6 trades", "2 of 6")
}
