package fieldview

const (
	// tall is the height from which there are blank lines, column names, and a summary over the pane.
	tall = 32
	// minList is the fewest rows that the list is left with.
	minList    = 3
	maxPreview = 10
	// hashWidth is the least for the pane beside the list, so that a hash can be copied from one line.
	hashWidth = 66
	// The field's height follows the window's, between these.
	minBars, maxBars = 2, 10
)

// A layout is the height of each part, from the top. A part with no room has 0.
type layout struct {
	totals, mixes, notices int
	spacer                 int
	strip, field           int
	// columnNames, list and preview are the List view's, and page is the Attribution pane's.
	columnNames, list, preview int
	page                       int
	// side is the width of the pane beside the list.
	side int
}

// A budget is the lines that have not been handed out yet.
type budget int

// take hands out up to want lines, so long as keep are left.
func (b *budget) take(want, keep int) int {
	lines := max(0, min(want, int(*b)-keep))
	*b -= budget(lines)
	return lines
}

// listLayout hands out the List view's lines, in order of need.
func (s *summary) listLayout() layout {
	window := s.ui.Window
	left := budget(window.PageHeight())
	var l layout
	s.placeTotals(&l, &left)
	if window.Wide() {
		l.side = max(hashWidth, window.Inner()*9/20)
	} else {
		l.preview = left.take(4+window.Height/tall, minList) // its border is one of them
	}
	s.placeField(&l, &left, maxBars)
	if window.Height >= tall {
		l.columnNames = left.take(1, minList)
	}
	// A short list leaves its blank rows to the preview, so that no advice is cut short beside them.
	if l.preview > 0 {
		l.preview += left.take(maxPreview-l.preview, max(minList, len(s.selection.Rows.Listed)))
	}
	l.list = int(left)
	return l
}

// paneLayout is listLayout for the Attribution pane, which has all of a short window to itself.
func (s *summary) paneLayout() layout {
	window := s.ui.Window
	left := budget(window.PageHeight())
	var l layout
	if window.Height >= tall {
		s.placeTotals(&l, &left)
		s.placeField(&l, &left, min(maxBars, (window.Height-24)/3))
	}
	l.page = int(left)
	return l
}

// placeTotals places what even the shortest window has: the totals and the notices.
func (s *summary) placeTotals(l *layout, left *budget) {
	maxNotices := 1 + 2*(s.ui.Window.Height/tall)
	l.totals = left.take(1, minList)
	l.notices = left.take(min(len(s.notices), maxNotices), minList)
}

// placeField places the mixes and the field, which is at most bars high.
func (s *summary) placeField(l *layout, left *budget, bars int) {
	window := s.ui.Window
	// With no record, those lines say how to start one. In a short window a notice matters more.
	hasHint := len(s.selection.Snapshot.Wallets) > 0 && (l.notices == 0 || window.Height >= tall)
	if window.Wide() || hasHint {
		l.mixes = left.take(2, minList+4)
	}
	if window.Height >= tall {
		l.spacer = left.take(1, minList)
	}
	hasRoom := *left >= minList+5
	if s.folded || !hasRoom || len(s.selection.Snapshot.Rows) == 0 {
		return
	}
	if s.field.HasStrip() {
		// With room, a blank line keeps the strip's marks from being read as the columns'.
		l.strip = left.take(1+l.spacer, 0)
	}
	l.field = left.take(min(bars, max(minBars, (window.PageHeight()-8)/4), int(*left)/2), minList+1)
	left.take(1, 0) // the line of the field's cursor
}
