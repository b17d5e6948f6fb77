package llm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/llm/llmtest"
)

var question = Question{
	System: "be brief", Prompt: "pay?",
	Schema: []byte(
		`{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"string"}},"additionalProperties":false}`),
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns an API that notes its pauses, and does not take them.
func open(t *testing.T, s Settings) (*API, *[]time.Duration) {
	api, err := NewAPI(s)
	must(t, err)
	var pauses []time.Duration
	api.pause = func(_ context.Context, d time.Duration) bool {
		pauses = append(pauses, d)
		return true
	}
	return api, &pauses
}

func at(url string) Settings { return Settings{APIKey: llmtest.Key, BaseURL: url} }

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sk-ant") ||
		strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v, want %q and no secret", err, want)
	}
}

func TestAnswerIsTheModelsOwnBytes(t *testing.T) {
	for _, name := range []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "ANTHROPIC_PROFILE",
	} {
		t.Setenv(name, "stray")
	}
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: stray")
	const odd = `{ "z":1e400, "z":"é<", "a":123456789012345678901234567890 }`
	server := llmtest.NewServer(t, llmtest.Reply{Thinking: "hm", Text: odd})
	api, _ := open(t, at(server.URL+"/v1/"))
	if got, err := api.Answer(t.Context(), question); err != nil || string(got) != odd {
		t.Errorf("got %s, %v", got, err)
	}
	r := server.Requests()[0]
	if r.Model != defaultModel || r.System.String() != "be brief" || r.Last().String() != "pay?" ||
		!strings.Contains(r.Body, string(question.Schema)) ||
		strings.Contains(fmt.Sprint(r.Header), "stray") {
		t.Errorf("it sent %s with %v", r.Body, r.Header)
	}
}

func TestPassingFailuresAreWaitedOut(t *testing.T) {
	for name, c := range map[string]struct {
		reply llmtest.Reply
		first time.Duration
		final string
	}{
		"overloaded":    {llmtest.Overloaded(), firstBackoff, "is overloaded (Overloaded): try again"},
		"in mid-stream": {llmtest.Reply{Text: "{", Break: llmtest.OverloadedMidway}, firstBackoff, "is overloaded"},
		"rate limit":    {llmtest.RateLimited("7"), 7 * time.Second, "limiting this key's rate"},
		"cut":           {llmtest.Reply{Text: `{"a":1}`, Break: llmtest.Cut}, firstBackoff, "broke off"},
		"ended early":   {llmtest.Reply{Text: `{"a":1}`, Break: llmtest.Ended}, firstBackoff, "broke off"},
		"outage":        {llmtest.Failure(500, "api_error", "oops"), firstBackoff, "failed with api_error (oops)"},
	} {
		server := llmtest.NewServer(t, c.reply, llmtest.Say("{}"))
		api, pauses := open(t, at(server.URL))
		if got, err := api.Answer(t.Context(), question); string(got) != "{}" ||
			!slices.Equal(*pauses, []time.Duration{c.first}) {
			t.Errorf("%s: got %s, %v after %v", name, got, err, *pauses)
		}
		server.Respond(func(llmtest.Request) llmtest.Reply { return c.reply })
		_, err := api.Answer(t.Context(), question)
		wantError(t, err, c.final)
		if len(server.Requests()) != 2+tries {
			t.Errorf("%s: %d requests in all", name, len(server.Requests()))
		}
	}
}

func TestLastingFailuresAreNotRetried(t *testing.T) {
	for want, reply := range map[string]llmtest.Reply{
		"try again in 1h0m0s":   llmtest.RateLimited("3600"),
		"declined to answer":    {Text: "{}", Stop: "refusal"},
		"limit of tokens":       {Text: `{"a":`, Stop: "max_tokens"},
		"too long":              {Stop: "model_context_window_exceeded"},
		"empty answer":          {},
		"(credit is too low)":   llmtest.Failure(400, "invalid_request_error", "credit is\ntoo low"),
		"billing and permissio": llmtest.Failure(403, "permission_error", "not for "+llmtest.Key),
	} {
		api, _ := open(t, at(llmtest.NewServer(t, reply).URL))
		_, err := api.Answer(t.Context(), question)
		wantError(t, err, want)
	}
	s := at(llmtest.NewServer(t, llmtest.Reply{Text: "{", Break: llmtest.Stalled}).URL)
	s.Timeout = 50 * time.Millisecond
	api, _ := open(t, s)
	_, err := api.Answer(t.Context(), question)
	wantError(t, err, "was silent for 50ms")
}

func TestWrongSettingsAreNamed(t *testing.T) {
	server := llmtest.NewServer(t)
	serve := func(handler http.HandlerFunc) string {
		other := httptest.NewServer(handler)
		t.Cleanup(other.Close)
		return other.URL
	}
	gone := httptest.NewServer(nil)
	gone.Close()
	for want, s := range map[string]Settings{
		"refuses ANTHROPIC_API_KEY (invalid x-api-key ***)": {APIKey: "sk-ant-wrong", BaseURL: server.URL},
		"does not know the model gpt":                       {APIKey: llmtest.Key, BaseURL: server.URL, Model: "gpt"},
		"cannot reach 127.0.0.1":                            at(gone.URL + "/secret"),
		"(HTTP 200)": at(
			serve(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })),
		"(HTTP 307)": at(serve(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, server.URL+r.URL.Path, http.StatusTemporaryRedirect)
		})),
		"HTTP 502": at(serve(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "<html>", http.StatusBadGateway)
		})),
	} {
		api, _ := open(t, s)
		_, err := api.Answer(t.Context(), question)
		wantError(t, err, want)
		_, err = api.Check(t.Context())
		wantError(t, err, want)
	}
	for want, s := range map[string]Settings{
		"ANTHROPIC_API_KEY to": {APIKey: " "}, "no key has": {APIKey: "sk-ant a"},
		"https://": at("http://model.test/secret"),
	} {
		_, err := NewAPI(s)
		wantError(t, err, want)
		if errors.Is(err, ErrNoKey) != (s.APIKey == " ") {
			t.Errorf("%v is taken for ErrNoKey, or should be", err)
		}
	}
	api, _ := open(t, at(server.URL))
	if name, err := api.Check(t.Context()); name != defaultModel+" at "+strings.TrimPrefix(server.URL, "http://") ||
		len(server.Requests()) > 0 {
		t.Errorf("got %q, %v", name, err)
	}
}

func TestAReplyWithoutEndIsCutOff(t *testing.T) {
	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for w.Header().Set("Content-Type", "text/event-stream"); r.Context().Err() == nil; {
			fmt.Fprintf(w, "event: ping\ndata: %9999s\n\n", "{}")
		}
	}))
	defer endless.Close()
	api, _ := open(t, at(endless.URL))
	_, err := api.Answer(t.Context(), question)
	wantError(t, err, "without end")
}
