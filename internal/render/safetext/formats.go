package safetext

import (
	"regexp"
	"strings"
)

var (
	// A spreadsheet in some languages splits at semicolons, so a cell may start after one too.
	runnable = regexp.MustCompile(`(^|;)([\s"]*'*[=+\-@＝＋－＠])`)
	guarded  = regexp.MustCompile(`(^|;)'([\s"]*'*[=+\-@＝＋－＠])`)
	// A spreadsheet would round or reformat these.
	numeric = regexp.MustCompile(`^'*(\d{12,}|0\d+|\d+[eE]\d+)$`)
)

// Cell keeps a spreadsheet from running text as a formula, or changing it as a number. It expects one [Line].
func Cell(s string) string {
	if numeric.MatchString(s) {
		return "'" + s
	}
	return runnable.ReplaceAllString(s, "$1'$2")
}

// FromCell undoes Cell.
func FromCell(s string) string {
	if !strings.Contains(s, "'") {
		return s
	} else if s[0] == '\'' && numeric.MatchString(s) {
		return s[1:]
	}
	return guarded.ReplaceAllString(s, "$1$2")
}

var (
	inert    = regexp.MustCompile(`^[\pL\pN]([\pL\pN ,;'"%/()…-]|[.:]( |$)|\d[.:]\d)*$`)
	backtick = regexp.MustCompile("`+")
)

// Markdown puts one [Line] in a code span, unless it is plain words. Only there can
// it not format, link or mention. It is safe in a table's cell.
func Markdown(s string) string {
	s = strings.TrimSpace(s)
	if s == "" || inert.MatchString(s) {
		return s
	}
	fence := "`"
	for _, run := range backtick.FindAllString(s, -1) {
		fence = max(fence, run+"`")
	}
	if len(fence) > 1 {
		s = " " + s + " "
	}
	return fence + strings.ReplaceAll(s, "|", `\|`) + fence
}
