package tradeview

import (
	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/forensics/analyst"
	"github.com/reckon/reckon/internal/forensics/analyst/cited"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/tradereport"
)

// A conversation is the page of questions on one report. It is kept for as long as the report is open.
type conversation struct {
	// analyst is nil if none can be made, and unavailable then says why.
	analyst     *analyst.Analyst
	unavailable error

	// about is shared with the report's page, and its trail grows.
	about *forensics.Report
	turns []turn
	// changed has the cursor go to the last turn when the page is next drawn.
	changed bool
}

// A turn is a question, and what became of it.
type turn struct {
	question string
	// trailStart is the length of the trail when it was asked.
	trailStart int
	// doing is "" once the turn has an answer or a failure.
	doing   string
	answer  *cited.Answer
	failure string
}

func (c *conversation) title() string { return "Analyst" }

func (c *conversation) report() *forensics.Report { return c.about }

func (c *conversation) last() *turn { return &c.turns[len(c.turns)-1] }

// busy reports whether a question is under way.
func (c *conversation) busy() bool { return len(c.turns) > 0 && c.last().doing != "" }

func (c *conversation) begin(question string) {
	c.turns = append(c.turns, turn{question: question, trailStart: len(c.about.Trail), doing: "starting"})
	c.changed = true
}

func (c *conversation) progress(p analyst.Progress) {
	c.about.Trail = p.Trail
	c.last().doing = p.Doing
	c.changed = true
}

func (c *conversation) end(answer cited.Answer, err error) {
	c.last().doing = ""
	c.changed = true
	if err != nil {
		c.last().failure = err.Error()
		return
	}
	c.last().answer = &answer
}

const (
	introduction = "Ask what would have happened otherwise, who gained, or what a neighbour did. " +
		"A model answers from this report and from experiments of its choosing, which join the trail. " +
		"A sentence is shown only if it cites evidence that has its figures, and it cannot change the cause."
	privacy = "Your question, the report and the results are sent to the model service."
	noKey   = "Then start reckon again. Everything else works without the analyst."
)

func (c *conversation) items(width int) []item {
	items := []item{headline(c.about, width)}
	paragraph := func(style paint.Style, text string) {
		items = append(items, plain(nil), plain(style.Wrap(text, width)...))
	}
	switch {
	case c.unavailable != nil:
		paragraph(paint.Strong, "The analyst is not set up.")
		paragraph(paint.Text, paint.Sentence(c.unavailable.Error())+" "+noKey)
		paragraph(paint.Muted, introduction+" "+privacy)
	case len(c.turns) == 0:
		paragraph(paint.Text, introduction)
		paragraph(paint.Muted, privacy)
	}
	for i, t := range c.turns {
		trailEnd := len(c.about.Trail)
		if i+1 < len(c.turns) {
			trailEnd = c.turns[i+1].trailStart
		}
		items = append(items, plain(nil), item{lines: tradereport.Question(t.question, width), question: true})
		items = append(items, trailItems(c.about.Trail[t.trailStart:trailEnd], width)...)
		items = append(items, c.outcomeItems(t, width)...)
	}
	return items
}

func (c *conversation) outcomeItems(t turn, width int) []item {
	switch {
	case t.doing != "":
		return []item{{lines: paint.Muted.Wrap(t.doing+"…", width), outcome: true}}
	case t.answer == nil:
		return []item{{lines: paint.Text.Wrap("No answer: "+t.failure+".", width), outcome: true}}
	}
	items := []item{{lines: tradereport.Byline(t.answer, c.about.Cause, width), outcome: true}}
	for _, s := range t.answer.Sentences {
		items = append(items, item{lines: tradereport.Said(s, width), evidence: s.Cites})
	}
	return items
}
