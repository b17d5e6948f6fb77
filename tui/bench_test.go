package tui

import (
	"fmt"
	"testing"
)

// BenchmarkKey is one key handled and its frame built, at 120x40.
func BenchmarkKey(b *testing.B) {
	for _, size := range []int{100, 100_000} {
		s := crowd(b, size, size/2)
		for _, keys := range [][2]string{{"j", "k"}, {"n", "g"}, {"G", "g"}, {"enter", "esc"}, {"s", "s"}} {
			b.Run(fmt.Sprint(size, " rows, ", keys), func(b *testing.B) {
				m, sent := open(s, 120, 40, "g"), 0
				for i, before := 0, m.View(); b.Loop(); i++ {
					m.typed(keys[i%2])
					after := m.View()
					sent, before = sent+changedBytes(before, after), after
				}
				b.ReportMetric(float64(sent)/float64(b.N), "sent-B/op")
			})
		}
	}
}

// BenchmarkFilter is a filter applied to 100,000 executions, and its frame built.
func BenchmarkFilter(b *testing.B) {
	m := open(crowd(b, 100_000, 5), 120, 40, "g")
	for _, terms := range []string{"verdict:phantom via:safe chain:base since:2h !acked", "invoice 4242", "nowhere", "the", "to:0xc6d4", "0x34d5"} {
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
