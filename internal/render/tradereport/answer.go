package tradereport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/forensics/analyst/cited"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
)

// An Answered is a report whose trail has the analyst's evidence too.
type Answered struct {
	forensics.Report
	// Analyst is nil if the model gave no answer.
	Analyst *cited.Answer `json:"analyst"`
}

// Lines is the whole report, and then the answer.
func (a Answered) Lines(width int) []paint.Line {
	lines := Investigation(&a.Report, width)
	if a.Analyst == nil {
		return lines
	}
	lines = append(lines, nil)
	lines = append(lines, Question(a.Analyst.Question, width)...)
	lines = append(lines, Byline(a.Analyst, a.Cause, width)...)
	for _, s := range a.Analyst.Sentences {
		lines = append(lines, Said(s, width)...)
	}
	return lines
}

// Question is what the operator asked.
func Question(text string, width int) []paint.Line {
	return paint.Hang(paint.Strong.S("Asked  "), paint.Text.Wrap(text, width-7))
}

var dropReasons = []struct {
	reason cited.Reason
	words  string
}{
	{cited.Uncited, "with no citation"},
	{cited.NoSuchCite, "citing what does not exist"},
	{cited.Unsupported, "with a figure, hash or quotation that its evidence lacks"},
	{cited.OtherCause, "at odds with the cause"},
	{cited.Parroted, "passing on outside text or a link"},
	{cited.Uncheckable, "that could not be checked"},
}

// Byline names the model whose sentences follow, and says how many were dropped and why.
func Byline(a *cited.Answer, cause forensics.Cause, width int) []paint.Line {
	notes := fmt.Sprintf("Dropped %d of %s", a.Dropped, show.Count(a.Dropped+len(a.Sentences), "sentence"))
	var why []string
	for _, d := range dropReasons {
		if n := a.Reasons[d.reason]; n > 0 {
			why = append(why, fmt.Sprint(n, " ", d.words))
		}
	}
	switch {
	case a.Dropped > 0:
		notes += ": " + strings.Join(why, "; ")
	case len(a.Sentences) == 0:
		notes = "It gave no answer"
	}
	if a.AtLimit {
		notes += fmt.Sprintf(". It reached its limit of %d tool calls", a.ToolCalls)
	}
	heading := fmt.Sprintf("A model's words (%s). The computed cause is %s.", a.Model, cause)
	return slices.Concat(paint.Strong.Wrap(heading, width), paint.Muted.Wrap(notes+".", width))
}

// Said is one of the model's sentences, behind a bar that sets it apart from reckon's own.
func Said(s cited.Sentence, width int) (lines []paint.Line) {
	for _, line := range withCitations(paint.Text.Wrap(s.Text, width-2), s.Cites, width-2) {
		lines = append(lines, paint.Join(paint.Muted.S("│ "), line))
	}
	return lines
}
