package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
)

// A Tool is something that the model may ask to have run.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
	// Run is given a JSON object. A [Mistake] goes back to the model, and any other error ends the question.
	Run func(ctx context.Context, input []byte) (string, error) `json:"-"`
}

// A Mistake is what was wrong with a call, for the model to mend.
type Mistake string

func (m Mistake) Error() string { return string(m) }

// A Chat is a conversation with tools. It is not safe for concurrent use.
type Chat struct {
	API    *API
	System string
	Tools  []Tool
	// MaxCalls bounds the calls of one question, whether they run or not. There is at most one more request than that.
	MaxCalls int
	// OnRetry, if not nil, is told why a request is being made again.
	OnRetry func(why string)

	history []anthropic.MessageParam
}

// An Outcome is how a question ended.
type Outcome struct {
	// Text is that of the model's last message, and may be empty.
	Text string
	// Calls is how many counted toward the limit.
	Calls int
	// CutShort is set if Text ends at the limit of tokens.
	CutShort bool
}

// Ask runs the model's calls until it answers. A question that fails leaves the conversation as it was.
func (c *Chat) Ask(ctx context.Context, question string) (o Outcome, err error) {
	messages := append(slices.Clip(c.history), anthropic.NewUserMessage(anthropic.NewTextBlock(question)))
	for {
		options, last := []option.RequestOption{option.WithJSONSet("tools", c.Tools)}, o.Calls >= c.MaxCalls
		if last {
			options = append(options, option.WithJSONSet("tool_choice.type", "none"))
		}
		r, err := c.API.send(ctx, c.System, messages, c.OnRetry, options...)
		if err != nil {
			return o, err
		}
		if !blank(r.text) || len(r.calls) > 0 {
			messages = append(messages, anthropic.NewAssistantMessage(r.blocks...))
		}
		var results []anthropic.ContentBlockParamUnion
		for _, call := range r.calls {
			const spent = "this question's %d calls are spent: answer from what you have"
			result, err := "", error(Mistake(fmt.Sprintf(spent, c.MaxCalls)))
			if o.Calls < c.MaxCalls {
				o.Calls++
				result, err = c.run(ctx, call)
			}
			if mistake, ok := errors.AsType[Mistake](err); ok {
				result = string(mistake)
			} else if err != nil {
				return o, err
			}
			results = append(results, anthropic.NewToolResultBlock(call.id, result, err != nil))
		}
		if len(results) > 0 {
			messages = append(messages, anthropic.NewUserMessage(results...))
		}
		if last || len(results) == 0 {
			c.history = messages
			o.Text = r.text
			o.CutShort = r.cutShort
			return o, nil
		}
	}
}

func (c *Chat) run(ctx context.Context, call call) (string, error) {
	i := slices.IndexFunc(c.Tools, func(t Tool) bool { return t.Name == call.name })
	switch {
	case i < 0:
		return "", Mistake("there is no such tool")
	case !call.hasObject():
		return "", Mistake("the input is not one whole JSON object")
	}
	return c.Tools[i].Run(ctx, call.input)
}

func (c call) hasObject() bool {
	return json.Valid(c.input) && strings.HasPrefix(strings.TrimSpace(string(c.input)), "{")
}

// objectOrEmpty is the input as the API will take it back.
func (c call) objectOrEmpty() json.RawMessage {
	if c.hasObject() {
		return c.input
	}
	return json.RawMessage("{}")
}

// blank text is refused by the API.
func blank(text string) bool { return strings.TrimSpace(text) == "" }
