package paint

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// narrowAmbiguous is fixed, so that the locale cannot make a rule twice as long.
// The ASCII mode is for terminals that differ.
var narrowAmbiguous = &runewidth.Condition{}

// cellsOf counts each rune by itself, as most terminals do. One that joins
// clusters draws them narrower, so a line may fall short but never overflows.
func cellsOf(r rune) int {
	switch {
	case r < 0x300, r >= '─' && r <= '▟':
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me):
		return 0
	}
	return max(1, narrowAmbiguous.RuneWidth(r))
}

// cut returns as much of the text as fits in a width, and the cells that this takes.
func cut(text string, width int) (fits string, cells int) {
	for i, r := range text {
		w := cellsOf(r)
		if cells+w > width {
			return text[:i], cells
		}
		cells += w
	}
	return text, cells
}

// Cells is the width of plain text in a terminal.
func Cells(text string) int {
	_, n := cut(text, 2*len(text))
	return n
}

// asciiGlyphs has the replacement for each of our own glyphs.
var asciiGlyphs = func() map[rune]rune {
	const from = "●▲△○·…─━╌╍│┬├└→←↑↓▸✓✗░█▁▂▃▄▅▆▇–—×"
	const to = "o!a?.~-=..|+|`><^v>+x#@_.:=+*#--x"
	pairs := map[rune]rune{}
	for i, r := range []rune(from) {
		pairs[r] = rune(to[i])
	}
	return pairs
}()

// ToASCII replaces every other glyph, and keeps each cell in its place.
func ToASCII(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r < utf8.RuneSelf {
			b.WriteRune(r)
		} else if other, ok := asciiGlyphs[r]; ok {
			b.WriteRune(other)
		} else {
			b.WriteString(strings.Repeat("?", cellsOf(r)))
		}
	}
	return b.String()
}

// Eighths is a cell with n eighths filled from the bottom. n is clamped to between 0 and 8.
func Eighths(n int) string {
	return [...]string{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}[max(0, min(8, n))]
}
