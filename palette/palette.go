// Package palette holds reckon's colours, and checks that they can be told
// apart, by everyone and on the backgrounds that they are meant for.
package palette

import (
	"fmt"
	"strconv"

	"github.com/lucasb-eyer/go-colorful"
)

// A Role is what a colour is for. Only the first three have a hue.
type Role int

// The roles.
const (
	Teal   Role = iota // the record agrees with the chain
	Indigo             // undetermined
	Amber              // divergent
	Text
	Muted // labels and hints
	Rule  // lines; never text
	Ink   // text on the amber fill
	roles
)

func (r Role) String() string {
	return [...]string{"teal", "indigo", "amber", "text", "muted", "rule", "ink"}[r]
}

// A Depth is how much colour a terminal takes.
type Depth int

// The depths. At None and Basic, words and shapes carry the state.
const (
	None Depth = iota
	Basic
	Indexed
	True
)

var depthNames = [...]string{"none", "16", "256", "truecolor"}

func (d Depth) String() string { return depthNames[d] }

// ParseDepth reads what Depth.String writes, and "never" and "always" as other tools take them.
func ParseDepth(text string) (Depth, error) {
	switch text {
	case "never":
		return None, nil
	case "always":
		return Indexed, nil
	}
	for d, name := range depthNames {
		if text == name {
			return Depth(d), nil
		}
	}
	return None, fmt.Errorf("%.20q is not auto, truecolor, 256, 16 or none", text)
}

// An RGB is an sRGB colour, as 0xrrggbb.
type RGB uint32

func (c RGB) String() string { return fmt.Sprintf("#%06x", uint32(c)) }

func (c RGB) colour() colorful.Color {
	return colorful.Color{R: float64(c>>16&0xff) / 255, G: float64(c>>8&0xff) / 255, B: float64(c&0xff) / 255}
}

// SGR is the escape parameters that set c as the foreground or background, at True or Indexed depth.
// The latter rounds, so it suits a preview and not a theme.
func (c RGB) SGR(depth Depth, background bool) string {
	if depth == True {
		return fmt.Sprintf("%s;2;%d;%d;%d", layer(background), c>>16&0xff, c>>8&0xff, c&0xff)
	}
	nearest := firstFixedIndex
	for i := firstFixedIndex; i < 256; i++ {
		if c.colour().DistanceLab(indexed(i).colour()) < c.colour().DistanceLab(indexed(nearest).colour()) {
			nearest = i
		}
	}
	return indexSGR(nearest, background)
}

func layer(background bool) string {
	if background {
		return "48"
	}
	return "38"
}

func indexSGR(index int, background bool) string {
	return layer(background) + ";5;" + strconv.Itoa(index)
}

// Indexes below this belong to the user's terminal theme, so nothing can be promised of them.
const firstFixedIndex = 16

// indexed is the colour of an xterm-256 index.
func indexed(i int) RGB {
	if i >= 232 {
		return RGB(8+10*(i-232)) * 0x010101
	}
	levels := [...]RGB{0, 95, 135, 175, 215, 255}
	i -= firstFixedIndex
	return levels[i/36]<<16 | levels[i/6%6]<<8 | levels[i%6]
}

type swatch struct {
	rgb   RGB
	index int
	// basic is the foreground code among the 16 colours; 39 is the terminal's own.
	basic int
}

// A Theme is a colour for each role at each depth. Each is picked by hand:
// rounding to a smaller palette loses much of the distance between them.
type Theme struct {
	name        string
	backgrounds []RGB
	swatches    [roles]swatch
}

// Dark is the theme for backgrounds from black to #1e1e1e.
func Dark() Theme {
	return Theme{"dark", []RGB{0x000000, 0x1e1e1e}, [roles]swatch{
		Teal: {0x17977f, 36, 36}, Indigo: {0xa8a8ff, 147, 94}, Amber: {0xffb000, 214, 33},
		Text: {0xeeeeee, 255, 39}, Muted: {0x949494, 246, 39}, Rule: {0x4e4e4e, 239, 39}, Ink: {0x000000, 16, 30},
	}}
}

// Light is the theme for a white background.
func Light() Theme {
	return Theme{"light", []RGB{0xffffff}, [roles]swatch{
		Teal: {0x008388, 23, 36}, Indigo: {0x3a2f9c, 63, 34}, Amber: {0xa35a00, 130, 33},
		Text: {0x1c1c1c, 234, 39}, Muted: {0x6c6c6c, 242, 39}, Rule: {0xbcbcbc, 250, 39}, Ink: {0xffffff, 231, 30},
	}}
}

// Name is "dark" or "light".
func (t Theme) Name() string { return t.name }

// RGB is a role's colour at True or Indexed depth.
func (t Theme) RGB(role Role, depth Depth) RGB {
	if depth == True {
		return t.swatches[role].rgb
	}
	return indexed(t.swatches[role].index)
}

// SGR is the escape parameters that set a role as the foreground or background, or "" at depth None.
func (t Theme) SGR(role Role, depth Depth, background bool) string {
	s := t.swatches[role]
	switch {
	case depth == True:
		return s.rgb.SGR(True, background)
	case depth == Indexed:
		return indexSGR(s.index, background)
	case depth == Basic && background:
		return strconv.Itoa(s.basic + 10)
	case depth == Basic:
		return strconv.Itoa(s.basic)
	}
	return ""
}

// WithHex returns the theme with a role's truecolor set from "#rrggbb". See Check.
func (t Theme) WithHex(role Role, hex string) (Theme, error) {
	if len(hex) == 7 && hex[0] == '#' {
		if rgb, err := strconv.ParseUint(hex[1:], 16, 24); err == nil {
			t.swatches[role].rgb = RGB(rgb)
			return t, nil
		}
	}
	return t, fmt.Errorf("%s is %.20q: give a colour as #rrggbb", role, hex)
}

// WithIndex returns the theme with a role's 256-colour index set. See Check.
func (t Theme) WithIndex(role Role, index int) (Theme, error) {
	if index < firstFixedIndex || index > 255 {
		return t, fmt.Errorf("%s has index %d: give one from 16 to 255, since the first 16 vary by terminal",
			role, index)
	}
	t.swatches[role].index = index
	return t, nil
}
