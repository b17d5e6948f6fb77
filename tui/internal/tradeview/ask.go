package tradeview

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/forensics/analyst"
	"github.com/reckon/reckon/internal/forensics/analyst/cited"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/llm"
	"github.com/reckon/reckon/tui/internal/footer"
	"github.com/reckon/reckon/tui/internal/job"
)

// ask opens the conversation, and the prompt unless a question is under way.
func (v *View) ask() {
	c := v.openConversation()
	if c.analyst == nil || c.busy() {
		return
	}
	prompt := footer.NewPrompt("ask: ", "enter sends; esc cancels")
	prompt.OnSubmit = func(question string) {
		if strings.TrimSpace(question) != "" {
			v.ui.Footer.Prompt = nil
			v.send(c, question)
		}
	}
	prompt.OnCancel = func() {
		if len(c.turns) == 0 {
			v.pop()
		}
	}
	v.ui.Footer.Prompt = prompt
}

// openConversation makes the conversation on the report that is shown the top page.
func (v *View) openConversation() *conversation {
	p := v.popToReport()
	if p.conversation == nil {
		p.conversation = v.newConversation(*p.shown, p.inquiry)
		p.shown = p.conversation.about
	}
	p.conversation.changed = true
	v.push(p.conversation)
	return p.conversation
}

// newConversation copies the report, so that neither the source's nor the analyst's changes as the trail grows.
func (v *View) newConversation(report forensics.Report, inquiry investigator.Inquiry) *conversation {
	c := &conversation{about: new(report)}
	api, err := llm.NewAPI(v.model)
	if err != nil {
		c.unavailable = err
		return c
	}
	openLab := func(ctx context.Context) (*forensics.Lab, error) { return v.source.OpenLab(ctx, inquiry, &report) }
	c.analyst = analyst.New(api, &report, openLab)
	return c
}

func (v *View) send(c *conversation, question string) {
	v.stopAsking()
	c.begin(question)
	v.asked = c
	v.Asking = v.ui.Jobs.Start(func(ctx context.Context, post job.Post) {
		answer, err := c.analyst.Ask(ctx, question, func(p analyst.Progress) {
			post(func() { c.progress(p) })
		})
		post(func() { c.end(answer, err) })
	})
}

func (v *View) stopAsking() {
	v.Asking.Stop()
	if v.asked != nil && v.asked.busy() {
		v.asked.end(cited.Answer{}, errors.New("it was cancelled"))
	}
	v.asked = nil
}

// awaitsAnswer reports whether the top page is a conversation with a question under way.
func (v *View) awaitsAnswer() bool {
	c, ok := v.page().(*conversation)
	return ok && c.busy()
}

// isOpen reports whether a conversation's report is still on the stack.
func (v *View) isOpen(c *conversation) bool {
	return slices.ContainsFunc(v.stack, func(l *level) bool {
		p, ok := l.page.(*reportPage)
		return ok && p.conversation == c
	})
}
