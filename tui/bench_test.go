package tui

import (
	"fmt"
	"testing"
)

// BenchmarkKey is one key handled and its frame built, in the Field view.
func BenchmarkKey(b *testing.B) {
	for _, size := range []int{100, 100_000} {
		s := crowd(b, size, size/2)
		for _, keys := range [][2]string{{"j", "k"}, {"n", "g"}, {"G", "g"}, {"enter", "esc"}, {"s", "s"}} {
			b.Run(fmt.Sprint(size, " rows, ", keys), func(b *testing.B) {
				pressInTurn(b, open(s, 120, 40, "g"), keys)
			})
		}
	}
}

// BenchmarkMove is a cursor move and its frame in each view, in a narrow window and a wide one.
func BenchmarkMove(b *testing.B) {
	all := scenes(b)
	for _, name := range []string{"field", "attribution", "losses", "investigation", "flight", "disclosure", "help"} {
		for _, size := range [][2]int{{80, 24}, {160, 48}} {
			b.Run(fmt.Sprintf("%s %dx%d", name, size[0], size[1]), func(b *testing.B) {
				pressInTurn(b, open(all[name].snapshot, size[0], size[1], all[name].keys...), [2]string{"j", "k"})
			})
		}
	}
}

// pressInTurn also reports the bytes that the terminal is sent for a key.
func pressInTurn(b *testing.B, m *model, keys [2]string) {
	sent := 0
	before := m.View()
	for i := 0; b.Loop(); i++ {
		m.typed(keys[i%2])
		after := m.View()
		sent += changedBytes(before, after)
		before = after
	}
	b.ReportMetric(float64(sent)/float64(b.N), "sent-B/op")
}

// BenchmarkFilter is a filter applied to 100,000 executions, and its frame built.
func BenchmarkFilter(b *testing.B) {
	m := open(crowd(b, 100_000, 5), 120, 40, "g")
	filters := []string{
		"verdict:phantom via:safe chain:base since:2h !acked", "invoice 4242", "nowhere", "the", "to:0xc6d4", "0x34d5",
	}
	for _, terms := range filters {
		b.Run(terms, func(b *testing.B) {
			for b.Loop() {
				if err := m.selection.SetFilter(terms); err != nil {
					b.Fatal(err)
				}
				m.ui.Router.Sync()
				m.View()
			}
		})
	}
}
