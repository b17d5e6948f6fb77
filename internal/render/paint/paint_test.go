package paint

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/palette"
)

func TestPaintMergesRunsAndEndsFills(t *testing.T) {
	line := Join(Text.S("a"), Gap(1), Text.S("b "), Filled.S("c "), Gap(1), Filled.S("d"), Strong.S("e"), Gap(3))
	for depth, want := range map[palette.Depth]string{
		palette.Indexed: "\x1b[38;5;255ma b \x1b[0;38;5;16;48;5;214mc \x1b[m \x1b[38;5;16;48;5;214md\x1b[0;1;38;5;255me\x1b[m",
		palette.Basic:   "\x1b[39ma b \x1b[0;30;43mc \x1b[m \x1b[30;43md\x1b[0;1;39me\x1b[m",
		palette.None:    "a b \x1b[7mc \x1b[m \x1b[7md\x1b[0;1me\x1b[m",
	} {
		if got := (Painter{Theme: palette.Dark(), Depth: depth, Attributes: true}).Paint(line); got != want {
			t.Errorf("at %s: %q, want %q", depth, got, want)
		}
	}
	if got := (Painter{}).Paint(line); got != "a b c  de" {
		t.Errorf("plain: %q", got)
	}
}

func TestAnyTextKeepsToItsWidth(t *testing.T) {
	testkit.Check(t, 300, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{
			"a", "word ", " ", "漢", "👩‍👩‍👧", "🇩🇪", "❤️", "e\u0301", "\u0301", "\x1b[2J", "\n", "\u202e", "\xff",
		})
		text := strings.Join(rapid.SliceOfN(pieces, 0, 40).Draw(t, "text"), "")
		width := rapid.IntRange(2, 30).Draw(t, "width")
		clipped := Join(Muted.S(text), Text.S(text)).Clip(width)
		for _, line := range append(Text.Wrap(text, width), clipped, Divider(Text.S(text), nil, width)) {
			drawn := Painter{}.Paint(line)
			if ansi.StringWidth(drawn) > width || strings.ContainsAny(drawn, "\x1b\n\u202e") {
				t.Fatalf("%q does not keep to %d cells", drawn, width)
			}
		}
		plain := Painter{ASCII: true}.Paint(Join(Text.S(text), Text.S("|")))
		if len(plain) != Text.S(text).Width()+1 {
			t.Fatalf("in ASCII it is %q", plain)
		}
		if got := Text.S(text).Fit(width).Width(); got != width {
			t.Fatalf("fitted to %d cells, not %d", got, width)
		}
	})
}

func TestDetectDepth(t *testing.T) {
	for env, want := range map[string]palette.Depth{
		"TERM=xterm-256color":            palette.Indexed,
		"TERM=screen CI=true":            palette.Indexed,
		"TERM=xterm COLORTERM=truecolor": palette.True,
		"TERM=linux":                     palette.Basic,
		"TERM=vt100":                     palette.None,
		"COLORTERM=truecolor NO_COLOR=0": palette.None,
	} {
		if got := DetectDepth(testkit.Env(strings.Fields(env)...)); got != want {
			t.Errorf("%s gives %s, want %s", env, got, want)
		}
	}
}
