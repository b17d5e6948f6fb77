// Package palettereport shows a palette and how far apart its colours are.
package palettereport

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/palette"
)

var swatchRoles = []palette.Role{palette.Teal, palette.Indigo, palette.Amber, palette.Text}

var depthNames = map[palette.Depth]string{palette.Indexed: "256 colours", palette.True: "truecolor"}

// Palette shows the painter's theme: its swatches under each vision, and the distances between them.
func Palette(p paint.Painter) string {
	depth := max(p.Depth, palette.Indexed)
	var b strings.Builder
	line := func(style paint.Style, format string, args ...any) {
		b.WriteString(p.Paint(style.F(format, args...)) + "\n")
	}
	label := func(format string, args ...any) {
		text := fmt.Sprintf(format, args...)
		b.WriteString(p.Paint(paint.Text.S(text)) + strings.Repeat(" ", max(0, 18-len(text))))
	}
	visions := ""
	for _, v := range palette.Visions() {
		visions += fmt.Sprintf("%-10s", v)
	}

	line(paint.Strong, "%s theme, %s", p.Theme.Name(), depthNames[depth])
	line(paint.Muted, "%18s%s", "", visions)
	for i, role := range swatchRoles {
		rgb := p.Theme.RGB(role, depth)
		label("%-7s %s", role, rgb)
		for _, v := range palette.Visions() {
			seen := v.Simulate(rgb)
			if p.Depth >= palette.Indexed {
				b.WriteString("\x1b[" + seen.SGR(depth, false) + "m▇▇▇▇▇▇▇\x1b[m   ")
			} else {
				fmt.Fprintf(&b, "%-10s", seen)
			}
		}
		line(paint.Muted, "%s", []string{"● confirmed", "○ undetermined", "▲ divergent", "all else"}[i])
	}

	b.WriteString("\n")
	line(paint.Muted, "%-18s%sat least", "CIEDE2000", visions)
	for i, pair := range p.Theme.Pairs(depth) {
		if i%len(palette.Visions()) == 0 {
			label("%s / %s", pair.A, pair.B)
		}
		b.WriteString(p.Paint(paint.Text.F("%4.1f", pair.Distance)) + "      ")
		if (i+1)%len(palette.Visions()) == 0 {
			line(paint.Muted, "%.0f", pair.Floor)
		}
	}

	b.WriteString("\n")
	line(paint.Muted, "contrast, at least 4.5:1")
	contrasts := p.Theme.Contrasts(depth)
	for i, c := range contrasts {
		if i == 0 || contrasts[i-1].Role != c.Role {
			label("%s", c.Role)
		}
		b.WriteString(p.Paint(paint.Join(paint.Text.F("%5.2f", c.Ratio), paint.Muted.F(" on %s", c.On))))
		if i+1 == len(contrasts) || contrasts[i+1].Role != c.Role {
			b.WriteString("\n")
		} else {
			b.WriteString("    ")
		}
	}
	return b.String()
}

// PaletteJSON writes the same measurements for each theme, at both depths.
func PaletteJSON(w io.Writer, themes ...palette.Theme) error {
	round := func(x float64) float64 { return math.Round(x*100) / 100 }
	var sets []any
	for _, theme := range themes {
		for _, depth := range []palette.Depth{palette.True, palette.Indexed} {
			colours := map[string]string{}
			for _, role := range swatchRoles {
				colours[role.String()] = theme.RGB(role, depth).String()
			}
			var pairs, contrasts []any
			for _, p := range theme.Pairs(depth) {
				pairs = append(pairs, map[string]any{
					"a":        p.A.String(),
					"b":        p.B.String(),
					"vision":   p.Vision,
					"distance": round(p.Distance),
					"floor":    p.Floor,
				})
			}
			for _, c := range theme.Contrasts(depth) {
				contrasts = append(contrasts, map[string]any{
					"role":  c.Role.String(),
					"on":    c.On.String(),
					"ratio": round(c.Ratio),
					"floor": c.Floor,
				})
			}
			sets = append(sets, map[string]any{
				"theme":     theme.Name(),
				"depth":     depth.String(),
				"colours":   colours,
				"pairs":     pairs,
				"contrasts": contrasts,
			})
		}
	}
	return report.WriteValue(w, map[string]any{"version": report.Version, "palettes": sets})
}
