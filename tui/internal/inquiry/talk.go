package inquiry

import (
	"slices"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/forensics/analyst"
	"github.com/reckon/reckon/internal/forensics/analyst/cited"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/tradereport"
)

// A Talk is the questions on one report. It lasts as long as the report's page.
type Talk struct {
	// Analyst is nil until one has been made, and Unavailable then says why none can be.
	Analyst     *analyst.Analyst
	Unavailable error

	// report is the pages' copy, whose trail grows.
	report *forensics.Report
	turns  []turn
	// moved is set when the last turn has changed, and the cursor is to follow.
	moved bool
}

type turn struct {
	question string
	// from is the length of the trail when it was asked.
	from           int
	doing, failure string
	answer         *cited.Answer
}

// Talk opens the page of questions on the report that is shown.
func (m *Model) Talk() *Talk {
	for m.top().evidence != nil {
		m.Back()
	}
	p := m.top()
	if !p.talking {
		if p.talk == nil {
			p.report = new(*p.report)
			p.talk = &Talk{report: p.report}
		}
		m.above = append(m.above, page{report: p.report, talk: p.talk, talking: true})
	}
	m.top().talk.moved = true
	return m.top().talk
}

// Talking is the talk that is the top page, or nil.
func (m *Model) Talking() *Talk {
	if p := m.top(); p.talking {
		return p.talk
	}
	return nil
}

// Holds reports whether a talk's report is still open.
func (m *Model) Holds(t *Talk) bool {
	return slices.ContainsFunc(m.above, func(p page) bool { return p.talk == t })
}

// Empty reports whether nothing has been asked.
func (t *Talk) Empty() bool { return len(t.turns) == 0 }

// Busy reports whether a question is under way.
func (t *Talk) Busy() bool { return t != nil && !t.Empty() && t.last().doing != "" }

func (t *Talk) last() *turn { return &t.turns[len(t.turns)-1] }

// Begin shows a question as asked.
func (t *Talk) Begin(question string) {
	t.turns, t.moved = append(t.turns, turn{question: question, from: len(t.report.Trail), doing: "starting"}), true
}

// Step shows how far it has got.
func (t *Talk) Step(p analyst.Progress) {
	t.report.Trail, t.last().doing, t.moved = p.Trail, p.Doing, true
}

// End shows its answer, or why there is none.
func (t *Talk) End(answer cited.Answer, err error) {
	if t.last().doing, t.moved = "", true; err != nil {
		t.last().failure = err.Error()
	} else {
		t.last().answer = &answer
	}
}

const (
	introduction = "Ask what would have happened otherwise, who gained, or what a neighbour did. A model answers from this report and from experiments of its choosing, " +
		"which join the trail. A sentence is shown only if it cites evidence that has its figures, and it cannot change the cause."
	privacy = "Your question, the report and the results are sent to the model service."
	noKey   = "Then start reckon again. Everything else works without the analyst."
)

func (t *Talk) items(width int) []item {
	items := []item{plain(paint.Spread(tradereport.Headline(t.report), paint.Muted.S(tradereport.Place(t.report)), width))}
	paragraph := func(style paint.Style, text string) {
		items = append(items, plain(nil), plain(style.Wrap(text, width)...))
	}
	switch {
	case t.Unavailable != nil:
		paragraph(paint.Strong, "The analyst is not set up.")
		paragraph(paint.Text, paint.Sentence(t.Unavailable.Error())+" "+noKey)
		paragraph(paint.Muted, introduction+" "+privacy)
	case t.Empty():
		paragraph(paint.Text, introduction)
		paragraph(paint.Muted, privacy)
	}
	for i, turn := range t.turns {
		end, latest := len(t.report.Trail), i == len(t.turns)-1
		if !latest {
			end = t.turns[i+1].from
		}
		items = append(items, plain(nil), item{lines: tradereport.Question(turn.question, width), rests: true, heads: latest})
		for _, e := range t.report.Trail[turn.from:end] {
			items = append(items, item{lines: tradereport.Step(e, paint.Text, width), evidence: []string{e.ID}})
		}
		outcome := item{rests: true, latest: latest}
		switch {
		case turn.answer != nil:
			outcome.lines = tradereport.Byline(turn.answer, t.report.Cause, width)
		case turn.doing != "":
			outcome.lines = paint.Muted.Wrap(turn.doing+"…", width)
		default:
			outcome.lines = paint.Text.Wrap("No answer: "+turn.failure+".", width)
		}
		if items = append(items, outcome); turn.answer != nil {
			for _, s := range turn.answer.Sentences {
				items = append(items, item{lines: tradereport.Said(s, width), evidence: s.Cites})
			}
		}
	}
	return items
}

// follow puts the cursor on what became of the last question, and shows that from its start if it all fits.
func (p *page) follow(items []item, height int) {
	choice, line, outcome := 0, 0, 0
	for _, it := range items {
		if it.heads {
			p.scroll = line
		} else if it.latest {
			p.cursor, outcome = choice, line
		}
		if line += len(it.lines); it.leads() {
			choice++
		}
	}
	p.scroll, p.talk.moved = max(p.scroll, min(outcome, line-height)), false
}
