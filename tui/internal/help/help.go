// Package help draws key bindings, so that what is shown cannot drift from what works.
package help

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"

	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
)

// A Group is bindings under a title.
type Group struct {
	Title    string
	Bindings []key.Binding
}

// Footer is the bindings on one line. To fit it drops them from the end, all but the last two.
func Footer(bindings []key.Binding, width int) paint.Line {
	items := make([]paint.Line, len(bindings))
	for i, b := range bindings {
		items[i] = paint.Join(paint.Strong.S(name(b.Keys()[0])), paint.Muted.S(" "+b.Help().Desc))
	}
	for {
		line := checkreport.Series(items, paint.Gap(2))
		if line.Width() <= width || len(items) <= 1 {
			return line.Clip(width)
		}
		// The last two say how to leave and how to learn more, and go only when nothing else is left.
		drop := max(0, len(items)-3)
		items = slices.Delete(items, drop, drop+1)
	}
}

// Page is every group, side by side in pairs where they fit.
func Page(groups []Group, width int) (lines []paint.Line) {
	const column = 37
	blocks := make([][]paint.Line, len(groups))
	for i, g := range groups {
		blocks[i] = g.lines()
	}
	if width < 2*column {
		return slices.Concat(blocks...)
	}
	for pair := range slices.Chunk(blocks, 2) {
		lines = append(lines, paint.Beside(pair[0], column, paint.Gap(min(width-2*column, 8)), slices.Concat(pair[1:]...))...)
	}
	return lines
}

func (g Group) lines() []paint.Line {
	keys := make([]paint.Line, len(g.Bindings))
	width := 0
	for i, b := range g.Bindings {
		for _, k := range b.Keys() {
			keys[i] = paint.Join(keys[i], paint.Text.S(name(k)+" "))
		}
		width = max(width, keys[i].Width()+1)
	}
	lines := []paint.Line{paint.Strong.S(g.Title)}
	for i, b := range g.Bindings {
		lines = append(lines, paint.Join(keys[i].Fit(width), paint.Muted.S(b.Help().Desc)))
	}
	return append(lines, nil)
}

func name(k string) string {
	if arrow, ok := map[string]string{"up": "↑", "down": "↓", "left": "←", "right": "→", " ": "space"}[k]; ok {
		return arrow
	}
	return k
}

// Filters is the filter's language, by example.
func Filters(width int) []paint.Line {
	lines := []paint.Line{nil, paint.Strong.S("Filter")}
	for _, example := range [][2]string{
		{"invoice \"pay rent\" 0x34d5", "words, a phrase, the start of a hash or address"},
		{"verdict:phantom,false", "any of these; also cause: status: via: method: chain:"},
		{"to:treasury", "an address or its name; also agent: token:"},
		{"since:2h until:2026-12-01", "by time; also id: tx: note: record:"},
		{"open !acked divergent", "by state; ! turns any term round"},
	} {
		lines = append(lines, paint.Hang(paint.Text.S(example[0]).Fit(27), paint.Muted.Wrap(example[1], width-27))...)
	}
	return lines
}

// Table is every group in Markdown, for the manual.
func Table(groups []Group) string {
	table := "| | Keys | |\n|---|---|---|\n"
	for _, g := range groups {
		title := g.Title
		for _, b := range g.Bindings {
			var keys []string
			for _, k := range b.Keys() {
				keys = append(keys, "`"+name(k)+"`")
			}
			table, title = table+fmt.Sprintf("| %s | %s | %s |\n", title, strings.Join(keys, " "), b.Help().Desc), ""
		}
	}
	return table
}
