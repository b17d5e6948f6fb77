// Package analyst lets a model answer questions on an investigation. The model chooses what to look at;
// code does the looking, and decides which of its sentences are shown.
package analyst

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/forensics/analyst/cited"
	"github.com/reckon/reckon/internal/llm"
	"github.com/reckon/reckon/internal/render/safetext"
)

// maxCalls is how many tool calls one question may make.
const maxCalls = 8

// Progress is how far a question has got. It never holds the model's words.
type Progress struct {
	Doing string
	// Trail is all the evidence so far, the report's own first.
	Trail []forensics.Evidence
}

// An Analyst holds a conversation on one report, which it never changes. Questions take turns.
type Analyst struct {
	report *forensics.Report
	open   func(context.Context) (*forensics.Lab, error)

	mu   sync.Mutex
	chat llm.Chat
	lab  *forensics.Lab
	// briefed is set once a question that told the model of the report has gone through.
	briefed      bool
	trail        []forensics.Evidence
	showProgress func(doing string)
}

// New sends nothing. open is called at the first question.
func New(api *llm.API, r *forensics.Report, open func(context.Context) (*forensics.Lab, error)) *Analyst {
	a := &Analyst{report: r, open: open, trail: slices.Clip(r.Trail)}
	a.chat = llm.Chat{
		API:      api,
		System:   instructions,
		Tools:    a.tools(),
		MaxCalls: maxCalls,
		OnRetry:  func(why string) { a.showProgress(why) },
	}
	return a
}

// Ask puts a question. Even if it fails, the evidence that it gathered
// stays in the trail, and reaches onProgress before Ask returns.
func (a *Analyst) Ask(
	ctx context.Context, question string, onProgress func(Progress),
) (answer cited.Answer, err error) {
	question = strings.TrimSpace(strings.ToValidUTF8(question, "\ufffd"))
	if question == "" {
		return answer, errors.New("the question is empty")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.showProgress = func(doing string) { onProgress(Progress{doing, slices.Clip(a.trail)}) }
	if a.lab == nil {
		a.showProgress("loading the block")
		if a.lab, err = a.open(ctx); err != nil {
			return answer, err
		}
	}
	prompt := "Question: " + question
	if !a.briefed {
		report, err := briefing(a.lab.Report())
		if err != nil {
			return answer, err
		}
		prompt = "The investigation:\n" + report + "\n\n" + prompt
	}
	a.showProgress(a.waiting())
	outcome, err := a.chat.Ask(ctx, prompt)
	if err != nil {
		return answer, err
	}
	a.briefed = true
	reply := cited.Reply{Text: outcome.Text, CutShort: outcome.CutShort}
	answer = cited.Check(reply, a.lab.Report(), len(a.report.Trail))
	answer.Question = question
	answer.Model = a.chat.API.Model()
	answer.ToolCalls = outcome.Calls
	answer.AtLimit = outcome.Calls >= maxCalls
	return answer, nil
}

func (a *Analyst) waiting() string { return "waiting for " + a.chat.API.Model() }

// runTool runs something in the lab, adds its evidence to the trail, and returns that for the model.
func (a *Analyst) runTool(doing string, run func() error) (string, error) {
	a.showProgress(doing)
	defer func() { a.showProgress(a.waiting()) }()
	err := run()
	if errors.Is(err, forensics.ErrArgument) {
		return "", llm.Mistake(err.Error())
	}
	if err != nil {
		return "", fmt.Errorf("the endpoint failed while %s: %w", doing, err)
	}
	trail := a.lab.Report().Trail
	text, err := encode(trail[len(trail)-1])
	if err != nil {
		return "", err
	}
	var shown forensics.Evidence
	if err := json.Unmarshal([]byte(safetext.Unfence(text)), &shown); err != nil {
		return "", err
	}
	a.trail = append(a.trail, shown)
	return text, nil
}

func encode(v any) (string, error) {
	text, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return string(text), err
}
