package verifier

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/safetext"
)

// A Text may hold outside words. Nothing in it can hide, or reorder its neighbours.
type Text []Run

// A Run is printable characters, or with Code set the code point of one that is not.
// The page draws the two differently, so that neither can pass for the other.
type Run struct {
	Text string `json:"text"`
	Code bool   `json:"code,omitzero"`
}

// maxMarks stops stacked accents from covering other lines.
const maxMarks = 2

// line shows every character of s, on one line.
func line(s string) Text { return reveal(s, "") }

// block is line for a text that may keep its line breaks and tabs.
func block(s string) Text { return reveal(s, "\n\t") }

func reveal(s, kept string) (t Text) {
	start, marks := 0, 0
	for i, r := range s {
		if unicode.IsMark(r) {
			marks++
		} else {
			marks = 0
		}
		if strings.ContainsRune(kept, r) || (marks <= maxMarks && !unseen(r)) {
			continue
		}
		if start < i {
			t = append(t, Run{Text: s[start:i]})
		}
		t = append(t, Run{Text: fmt.Sprintf("U+%04X", r), Code: true})
		start = i + len(string(r))
	}
	if start < len(s) {
		t = append(t, Run{Text: s[start:]})
	}
	return t
}

// unseen is true of a character that is unsafe in a terminal, or that a browser draws as nothing.
func unseen(r rune) bool {
	return safetext.Line(string(r)) != string(r) || unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r)
}

// forPage turns advice about the command's flags into advice about the page's fields.
var forPage = strings.NewReplacer(
	"pass --rpc URL", "give an endpoint for it",
	"pass the one that you trust as --eas ADDRESS", "name the one that you trust under “EAS contract”",
	"pass --agent ADDRESS", "name it under “Agent's wallet”",
	"pass --chain if that is the one", "it may be on another",
	"offline: ", "",
	"net/http: fetch() failed: ", "the browser says: ",
)

// sentence words one of reckon's own messages for the page.
func sentence(clause string) Text { return line(paint.Sentence(forPage.Replace(clause))) }

// Explain words an error of Verify's.
func Explain(err error) Text { return sentence(err.Error()) }
