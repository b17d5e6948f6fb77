package palette

import (
	"cmp"
	"fmt"
	"slices"
)

const (
	minBetweenStates = 19
	minFromText      = 15
	minContrast      = 4.5
)

// A Pair is how far apart two roles look, in CIEDE2000, and how far they must.
type Pair struct {
	A, B            Role
	Vision          Vision
	Distance, Floor float64
}

// Pairs measures every pair among the three states and the text, under every vision, at True or Indexed depth.
func (t Theme) Pairs(depth Depth) (pairs []Pair) {
	for a := Teal; a < Text; a++ {
		for b := a + 1; b <= Text; b++ {
			floor := float64(minBetweenStates)
			if b == Text {
				floor = minFromText
			}
			for _, v := range Visions() {
				pairs = append(pairs, Pair{a, b, v, v.distance(t.RGB(a, depth), t.RGB(b, depth)), floor})
			}
		}
	}
	return pairs
}

// A Contrast is a role's WCAG ratio on a background, and the least that it may be.
type Contrast struct {
	Role         Role
	On           RGB
	Ratio, Floor float64
}

// Contrasts measures each role that text is written in, at True or Indexed depth.
func (t Theme) Contrasts(depth Depth) (contrasts []Contrast) {
	measure := func(role Role, on RGB) {
		contrasts = append(contrasts, Contrast{role, on, contrast(t.RGB(role, depth), on), minContrast})
	}
	for role := Teal; role <= Muted; role++ {
		for _, background := range t.backgrounds {
			measure(role, background)
		}
	}
	measure(Ink, t.RGB(Amber, depth))
	return contrasts
}

// Check returns an error, naming the worst pair, if any distance or contrast is below its floor.
func (t Theme) Check() error {
	for _, depth := range []Depth{True, Indexed} {
		p := slices.MinFunc(t.Pairs(depth), func(a, b Pair) int {
			return cmp.Compare(a.Distance-a.Floor, b.Distance-b.Floor)
		})
		if p.Distance < p.Floor {
			return fmt.Errorf("%s %s and %s %s are only %.1f apart with %s vision "+
				"(CIEDE2000, %s), and must be at least %.0f",
				p.A, t.RGB(p.A, depth), p.B, t.RGB(p.B, depth), p.Distance, p.Vision, depth, p.Floor)
		}
		c := slices.MinFunc(t.Contrasts(depth), func(a, b Contrast) int { return cmp.Compare(a.Ratio, b.Ratio) })
		if c.Ratio < c.Floor {
			return fmt.Errorf("%s %s on %s has a contrast of only %.2f:1 (%s), and must have at least %.1f:1",
				c.Role, t.RGB(c.Role, depth), c.On, c.Ratio, depth, c.Floor)
		}
	}
	return nil
}
