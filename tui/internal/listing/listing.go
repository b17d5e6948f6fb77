// Package listing has what the console's lists share. A list draws only the rows in view, however many it has.
package listing

import (
	"slices"

	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/safetext"
)

// MarkerWidth is the room for the cursor's marker, before each row.
const MarkerWidth = 2

// Marker is what goes before a row. The cursor is a character, so that it shows without colour.
func Marker(selected bool) paint.Line {
	if selected {
		return paint.Strong.S("> ")
	}
	return paint.Gap(MarkerWidth)
}

// Styles are those of a row's main and minor text.
func Styles(selected bool) (main, minor paint.Style) {
	if selected {
		return paint.Strong, paint.Strong
	}
	return paint.Text, paint.Muted
}

// A Cursor is the selected row of a list, and how far the list is scrolled.
type Cursor struct {
	Row    int
	offset int
}

// Draw scrolls a list of count rows to the cursor, and draws those in view.
func (c *Cursor) Draw(height, count int, row func(i int, main, minor paint.Style) paint.Line) []paint.Line {
	c.offset = Reveal(c.offset, c.Row, height, count)
	var lines []paint.Line
	for i := c.offset; i < min(count, c.offset+height); i++ {
		main, minor := Styles(i == c.Row)
		lines = append(lines, paint.Join(Marker(i == c.Row), row(i, main, minor)))
	}
	return lines
}

// DrawOverDetail is Draw, with the whole text of the selected row under the list if there is room.
// The text may take any rows that the list leaves blank.
func (c *Cursor) DrawOverDetail(
	width, height, count int, row func(i int, main, minor paint.Style) paint.Line, detail string,
) []paint.Line {
	const minDetailHeight = 3
	if height <= 2*minDetailHeight+1 {
		return c.Draw(height, count, row)
	}
	text := paint.Text.Wrap(safetext.Clip(detail, height*width), width)
	detailHeight := max(minDetailHeight, min(len(text), height-count-1))
	room := height - detailHeight - 1
	lines := paint.Fit(c.Draw(room, count, row), room)
	lines = append(lines, paint.Divider(nil, nil, width))
	return append(lines, paint.Shorten(text, detailHeight, width)...)
}

// Empty is what a list says when it has no rows.
func Empty(text string, width int) []paint.Line {
	return paint.Hang(paint.Gap(MarkerWidth), paint.Muted.Wrap(text, width-MarkerWidth))
}

// OverTabs puts a rule that names some lists under a summary. The summary is cut to leave the list a few rows.
// The list that is showing is in brackets.
func OverTabs(summary []paint.Line, names []string, showing, width, height int) []paint.Line {
	const minRows = 3
	tabs := make([]paint.Line, len(names))
	for i, name := range names {
		tabs[i] = paint.Muted.S(" " + name + " ")
		if i == showing {
			tabs[i] = paint.Strong.S("[" + name + "]")
		}
	}
	rule := paint.Divider(checkreport.Series(tabs, paint.Gap(1)), nil, width)
	return append(paint.Head(summary, height-minRows-2), nil, rule)
}

// Reveal is the offset at which a window on a list shows an item. It jumps by half
// a window, so that most moves redraw only the cursor.
func Reveal(offset, item, window, items int) int {
	if item < offset || item >= offset+window {
		offset = item - window/2
	}
	return max(0, min(offset, items-window))
}

// Seek is the next of some sorted positions after from, or with a step of -1 the previous.
// It wraps around at the ends. There must be at least one position.
func Seek[P any](positions []P, from P, step int, compare func(a, b P) int) P {
	at, found := slices.BinarySearchFunc(positions, from, compare)
	if found || step < 0 {
		at += step
	}
	return positions[(at+len(positions))%len(positions)]
}
