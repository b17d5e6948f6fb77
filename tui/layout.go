package tui

const (
	minWidth, minHeight = 40, 10
	// From this width the Attribution pane is beside the list.
	wide = 140
	// From this height there is room to breathe.
	tall = 32
	// maxText keeps prose readable in a very wide window.
	maxText = 110
)

// A layout is the height of each part. A part with no room has 0.
type layout struct {
	totals, mixes, notices int
	spacer                 int
	strip, field           int
	heading, list, preview int
	// page is the height of the Attribution pane, the status or the help.
	page int
	// side is the width of the pane beside the list.
	side int
}

// inner is the width within the one-cell margins.
func (m *model) inner() int { return max(0, m.width-2) }

func (m *model) textWidth() int { return min(m.inner(), maxText) }

// layout hands out lines in order of need.
func (m *model) layout() (l layout) {
	left := m.height - 4 // the title, two rules and the footer
	take := func(part *int, lines, keep int) {
		*part = max(0, min(lines, left-keep))
		left -= *part
	}
	roomy, open := m.height >= tall, m.mode != browsing
	if open && (!roomy || m.mode != reading) {
		l.page = max(0, left)
		return l
	}
	const minList = 3
	take(&l.totals, 1, minList)
	take(&l.notices, min(len(m.notices), 1+m.height/tall*2), minList)
	if m.width >= wide {
		l.side = m.inner() / 2
	} else if !open {
		// The preview has a rule of its own.
		take(&l.preview, 4+m.height/tall, minList)
	}
	take(&l.mixes, 2, minList+4)
	if roomy {
		take(&l.spacer, 1, minList)
	}
	if bars := min(10, (m.height-4)/4); !m.folded && len(m.snapshot.Rows) > 0 && left >= minList+5 {
		if m.field.HasStrip() {
			// With room, a blank line keeps the strip's marks from being read as the columns'.
			take(&l.strip, 1+l.spacer, 0)
		}
		if open {
			bars = min(bars, (m.height-24)/3)
		}
		take(&l.field, min(bars, left/2), minList+1)
		left-- // the cursor's line
	}
	if l.page = max(0, left); roomy {
		take(&l.heading, 1, minList)
	}
	l.list = max(0, left)
	return l
}
