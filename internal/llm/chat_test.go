package llm

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/llm/llmtest"
)

// echoing is a chat with one tool, whose inputs it notes.
func echoing(t *testing.T, server *llmtest.Server) (*Chat, *[]string) {
	api, _ := open(t, at(server.URL))
	var ran []string
	return &Chat{
		API:      api,
		MaxCalls: 3,
		Tools: []Tool{
			{
				Name:   "echo",
				Schema: []byte(`{"type":"object"}`),
				Run: func(_ context.Context, input []byte) (string, error) {
					ran = append(ran, string(input))
					return "got " + string(input), map[string]error{
						`{"bad":1}`: Mistake("not that"), `{"fail":1}`: errors.New("it broke"),
					}[string(input)]
				},
			},
		},
	}, &ran
}

func TestAChatRunsToolsAndRemembers(t *testing.T) {
	server := llmtest.NewServer(t,
		llmtest.Reply{
			Thinking: "hm", Text: "\n", Calls: []llmtest.Call{{Name: "echo", Input: `{"n": 1}`}, {Name: "echo"}},
		},
		llmtest.Reply{
			Calls: []llmtest.Call{{Name: "echo", Input: `{"lost":1}`}}, Break: llmtest.OverloadedMidway,
		}, llmtest.Say("first"),
		llmtest.Use("echo", `{"fail":1}`), llmtest.Reply{}, llmtest.Reply{Text: "sec", Stop: "max_tokens"})
	chat, ran := echoing(t, server)
	var retries []string
	chat.OnRetry = func(why string) { retries = append(retries, why) }
	if o, err := chat.Ask(t.Context(), "one"); o != (Outcome{Text: "first", Calls: 2}) ||
		!slices.Equal(*ran, []string{`{"n": 1}`, "{}"}) || len(retries) != 1 {
		t.Errorf("got %+v, %v, having run %q and retried for %q", o, err, *ran, retries)
	}
	_, err := chat.Ask(t.Context(), "forgotten")
	wantError(t, err, "it broke")
	_, err = chat.Ask(t.Context(), "unanswered")
	must(t, err)
	o, err := chat.Ask(t.Context(), "two")
	last := server.Requests()[5]
	if o != (Outcome{Text: "sec", CutShort: true}) || strings.Contains(last.Body, "forgotten") ||
		last.Messages[1].Content[0].Type != "thinking" ||
		last.Messages[2].Content.String() != "got {\"n\": 1}\ngot {}" || last.Messages[3].Content.String() != "first" {
		t.Errorf("got %+v, %v after %s", o, err, last.Body)
	}
}

func TestEveryKindOfCallCountsTowardTheLimit(t *testing.T) {
	for name, c := range map[string]struct {
		reply          llmtest.Reply
		runs, requests int
		told           string
	}{
		"in turn": {llmtest.Use("echo", "{}"), 3, 4, "got {}"},
		"parallel": {
			llmtest.Reply{Calls: slices.Repeat([]llmtest.Call{{Name: "echo", Input: "{}"}}, 20)},
			3, 2, "calls are spent",
		},
		"mistaken":  {llmtest.Use("echo", `{"bad":1}`), 3, 4, "not that"},
		"unknown":   {llmtest.Use("send_funds", "{}"), 0, 4, "no such tool"},
		"malformed": {llmtest.Use("echo", `{"n":`), 0, 4, "not one whole JSON object"},
		"a list":    {llmtest.Use("echo", `[]`), 0, 4, "not one whole JSON object"},
		"cut short": {
			llmtest.Reply{Calls: []llmtest.Call{{Name: "echo"}}, Stop: "max_tokens"}, 0, 4, "not one whole JSON object",
		},
	} {
		server := llmtest.NewServer(t)
		server.Respond(func(llmtest.Request) llmtest.Reply { return c.reply })
		chat, ran := echoing(t, server)
		o, err := chat.Ask(t.Context(), "go on")
		requests := server.Requests()
		last := requests[len(requests)-1]
		if err != nil || o.Calls != 3 || len(*ran) != c.runs || len(requests) != c.requests ||
			last.ToolChoice.Type != "none" || !strings.Contains(last.Last().String(), c.told) {
			t.Errorf("%s: %+v, %v after %d runs and %d requests, the last %s", name, o, err, len(*ran),
				len(requests), last.Body)
		}
		// The next question has calls of its own, and a history that the server accepts.
		if o, err = chat.Ask(t.Context(), "again"); err != nil || o.Calls != 3 {
			t.Errorf("%s, again: %+v, %v", name, o, err)
		}
	}
}

func TestCancellingEndsAStalledQuestion(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := llmtest.NewServer(t)
	server.Respond(func(llmtest.Request) llmtest.Reply {
		cancel()
		return llmtest.Reply{Break: llmtest.Stalled}
	})
	chat, _ := echoing(t, server)
	if _, err := chat.Ask(ctx, "well?"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
