package tui

import "testing"

func TestTheLossesAreInvestigatedOnlyWhenAskedFor(t *testing.T) {
	m := open(demoSnapshot(t), 80, 24, "jkn", "wait")
	if m.losses().Investigating != nil {
		t.Fatal("trades are investigated before the view is opened")
	}
	m.fake().stuck = true
	m.typed("2", "wait")
	m.shows(t, "investigating: 21 to go")
	stopped := m.losses().Investigating
	m.typed("space")
	m.Update(stopped.Await())
	m.typed("wait")
	m.shows(t, "paused, with 21 to go", "space resume")
	if m.losses().Investigating.Running() {
		t.Error("it goes on while paused")
	}

	m.fake().stuck = false
	m.typed("space", "wait")
	m.Update(m.losses().Investigating.Await())
	m.typed("wait", "wait", "jj")
	m.shows(t, "$1,929.90 lost by 14 of 25 trades", "3 of 25")
	chosen, _ := m.losses().Selected()
	m.typed("enter")
	if m.trade().Report() == nil || m.trade().Report().TxHash != chosen.TxHash {
		t.Fatalf("the row opens:\n%s", m.text())
	}
	m.typed("esc")
	m.shows(t, "3 of 25")

	// The sums follow the filter, and the cursor its trade.
	m.typed("1/cause:sandwich", "enter", "2", "wait")
	m.shows(t, "Losses /cause:sandwich", "$962.54 lost by 6 of 6 trades", "2 of 6")
}
