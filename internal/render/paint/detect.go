package paint

import (
	"strings"

	"github.com/reckon/reckon/palette"
)

// DetectDepth guesses a terminal's colours from its environment. SSH seldom
// forwards COLORTERM, so 256 is the usual answer.
func DetectDepth(getenv func(string) string) palette.Depth {
	term := getenv("TERM")
	colorTerm := getenv("COLORTERM")
	switch {
	case getenv("NO_COLOR") != "", term == "dumb", strings.HasPrefix(term, "vt"), strings.HasSuffix(term, "-mono"):
		return palette.None
	case colorTerm == "truecolor", colorTerm == "24bit", strings.HasSuffix(term, "-direct"):
		return palette.True
	case term == "linux", term == "ansi", term == "rxvt":
		return palette.Basic
	case strings.HasSuffix(term, "-color"), strings.HasSuffix(term, "-16color"):
		return palette.Basic
	}
	return palette.Indexed
}

// LooksLight reports whether the environment says that the background is light.
func LooksLight(getenv func(string) string) bool {
	colours := getenv("COLORFGBG")
	return strings.HasSuffix(colours, ";15") || strings.HasSuffix(colours, ";7")
}
