package paint

import (
	"slices"
)

// Tabs is a rule that names lists, with the one that is showing in brackets.
func Tabs(names []string, showing, width int) Line {
	var line Line
	for i, name := range names {
		if i > 0 {
			line = Join(line, Gap(1))
		}
		if i == showing {
			line = Join(line, Strong.S("["+name+"]"))
		} else {
			line = Join(line, Muted.S(" "+name+" "))
		}
	}
	return Divider(line, nil, width)
}

// Rows is a window on a list, scrolled to show the cursor, whose row is marked and drawn strong.
func Rows(offset *int, cursor, height, count int, row func(i int, main, minor Style) Line) (lines []Line) {
	*offset = Reveal(*offset, cursor, height, count)
	for i := *offset; i < min(count, *offset+height); i++ {
		if i == cursor {
			lines = append(lines, Join(Strong.S("> "), row(i, Strong, Strong)))
		} else {
			lines = append(lines, Join(Gap(2), row(i, Text, Muted)))
		}
	}
	return lines
}

// Seek is the next of some sorted places after from, or with a step of -1 the previous, going round the ends. There must be one.
func Seek[P any](places []P, from P, step int, compare func(a, b P) int) P {
	at, on := slices.BinarySearchFunc(places, from, compare)
	if on || step < 0 {
		at += step
	}
	return places[(at+len(places))%len(places)]
}

// Reveal is the offset at which a window on a list shows an item. It jumps by half
// a window, so that most moves redraw only the cursor.
func Reveal(offset, item, window, items int) int {
	if item < offset || item >= offset+window {
		offset = item - window/2
	}
	return max(0, min(offset, items-window))
}
