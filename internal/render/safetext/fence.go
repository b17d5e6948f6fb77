package safetext

import (
	"regexp"
	"strings"
)

var (
	noFences = strings.NewReplacer("«", "<", "»", ">")
	unfence  = strings.NewReplacer("«", "", "»", "")
	fenced   = regexp.MustCompile(`«[^»]*»`)
)

// Fence puts one [Line] of outside text between « and », which it cannot then get out of.
func Fence(s string) string { return "«" + noFences.Replace(Line(s)) + "»" }

// Unfence takes the marks away, and leaves what was between them.
func Unfence(s string) string { return unfence.Replace(s) }

// AroundFences is the parts of s that are not outside text.
func AroundFences(s string) []string { return fenced.Split(s, -1) }
