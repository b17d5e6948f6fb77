package alert

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/testkit"
)

func TestOutsideTextCannotMentionFormatOrOverflow(t *testing.T) {
	pieces := []string{
		"@everyone", "<@&1>", "<!channel>", "```", "`", "\n# ", "**", "[x](https://evil.test)", "&lt;", "😀", "長",
		"\u202e", "\x00", " ", strings.Repeat("@", 300),
	}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12),
		func(s []string) string { return strings.Join(s, "") })
	testkit.Check(t, 200, func(r *rapid.T) {
		alerts := make([]Alert, rapid.SampledFrom([]int{1, 2, 5, 9, 40}).Draw(r, "alerts"))
		for i := range alerts {
			alerts[i] = Alert{Kind: rapid.SampledFrom(kinds).Draw(r, "kind"), Title: text.Draw(r,
				"title"), Text: text.Draw(r, "text"), ChainID: 1, TxHash: common.Hash{1}}
		}
		discord := forDiscord(alerts).(map[string]any)["content"].(string)
		slack := forSlack(alerts).(map[string]any)["blocks"].([]any)[1].(map[string]any)["text"].(map[string]any)
		parts := strings.Split(discord, "```")
		if len(discord) > 2000 || len(parts) != 3 || parts[0] != "**"+summary(alerts)+"**\n" ||
			parts[2] != link(alerts) || len(slack["text"].(string)) > 3000 || slack["type"] != "plain_text" {
			r.Fatalf("%s\n%v", discord, slack)
		}
		for _, list := range []string{parts[1], slack["text"].(string)} {
			left := 0
			_, _ = fmt.Sscanf(strings.TrimSpace(list[strings.LastIndex(strings.TrimRight(list, "\n"), "\n")+1:]),
				"and %d more", &left)
			if strings.ContainsAny(list, "@<>&`\u202e\x00") || strings.Contains(list, "://") ||
				!utf8.ValidString(list) || strings.Count(list, "0x0100")+left != len(alerts) {
				r.Fatalf("of %d alerts: %s", len(alerts), list)
			}
		}
	})
}

func TestADigestPutsTheGravestFirst(t *testing.T) {
	alerts := []Alert{
		{Kind: Started, Title: "c"}, {Kind: Loss, Title: "less"}, {Kind: Divergence, Title: "a", Text: "how"},
		{Kind: Loss, Title: "b", Text: "why", LossUSD: new(9.0)},
	}
	text, _ := json.Marshal(forDiscord(alerts), json.Deterministic(true))
	want := `{"allowed_mentions":{"parse":[]},"content":"**reckon: 4 alerts (divergence 1, loss 2, investigating 1)**\n` + "```" + `\na\n  how\nb\n  why\n`
	if !strings.HasPrefix(string(text), want) {
		t.Errorf("got %s", text)
	}
}

func TestHowLongAReceiverWantsToRest(t *testing.T) {
	for want, c := range map[time.Duration]struct {
		header http.Header
		body   string
	}{
		30 * time.Second:        {http.Header{"Retry-After": {"30"}}, "rate_limited"},
		1500 * time.Millisecond: {http.Header{"Retry-After": {"1"}}, `{"retry_after":1.5}`},
		4 * time.Second:         {http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset-After": {"4"}}, ""},
		0: {http.Header{
			"Retry-After": {"NaN"}, "X-Ratelimit-Remaining": {"3"}, "X-Ratelimit-Reset-After": {"4"},
		}, `{"retry_after":-1}`},
		time.Hour: {http.Header{"Retry-After": {"Fri, 31 Dec 2999 23:59:59 GMT"}}, ""},
	} {
		if got := requestedPause(&http.Response{Header: c.header}, []byte(c.body)); got != want {
			t.Errorf("%v gives %v, want %v", c, got, want)
		}
	}
}

func TestAWebhookAtAChatsHostIsThatChat(t *testing.T) {
	for url, want := range map[string]string{
		"https://discord.com/api/webhooks/1/x?thread_id=2": "Discord at discord.com thread_id=2&wait=true",
		"https://hooks.slack.com/services/x":               "Slack at hooks.slack.com ",
		"https://user:word@notdiscord.com/x":               "the webhook at notdiscord.com ",
	} {
		if r, err := NewReceiver(Webhook, url, ""); err != nil || r.String()+" "+r.url.RawQuery != want {
			t.Errorf("%s is %v (%v), want %s", url, r, err, want)
		}
	}
}

// An inbox answers with each of its replies in turn, and then takes everything.
type inbox struct {
	mu      sync.Mutex
	replies []int
	times   []time.Time
	taken   []int
}

func (in *inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	in.mu.Lock()
	defer in.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	in.times = append(in.times, time.Now())
	if len(in.replies) == 0 {
		in.taken = append(in.taken, strings.Count(string(body), `"id"`))
		return
	}
	w.Header().Set("Location", "/elsewhere")
	if in.replies[0] == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1.5")
	}
	http.Error(w, "cannot post to "+r.URL.Path, in.replies[0])
	in.replies = in.replies[1:]
}

func TestTheOutboxOutlastsEachKindOfRefusal(t *testing.T) {
	s, err := store.Open(t.TempDir())
	testkit.Must(t, err)
	defer s.Close()
	for range 6 {
		_, err := s.Notify([]store.Notice{
			{Events: []store.Event{{Kind: Event, Data: []byte(`{"id":"x"}`), Send: true}}},
		})
		testkit.Must(t, err)
	}
	inboxes := map[string]*inbox{
		"[6]": {}, "[6] after a 429": {replies: []int{429}}, "[6] after a redirect": {replies: []int{302}},
		"[6] after a 404": {replies: []int{404}}, "[3 3]": {replies: []int{413}},
	}
	c := Courier{Store: s, Report: func(_ *Receiver, _ int, err error) {
		if err != nil && strings.Contains(err.Error(), "secret-token") {
			t.Errorf("the URL is shown: %v", err)
		}
	}}
	for _, in := range inboxes {
		server := httptest.NewServer(in)
		defer server.Close()
		r, err := NewReceiver(Webhook, server.URL+"/hook/secret-token", "")
		testkit.Must(t, err)
		c.Receivers = append(c.Receivers, r, r)
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { c.Run(ctx) })
	testkit.Eventually(t, "the outbox is empty", func() bool { _, n, _ := s.Backlog(); return n == 0 })
	stop()
	running.Wait()
	for want, in := range inboxes {
		if !strings.HasPrefix(want, fmt.Sprint(in.taken)) {
			t.Errorf("a receiver took %v, want %s", in.taken, want)
		}
	}
	if times := inboxes["[6] after a 429"].times; times[1].Sub(times[0]) < 1500*time.Millisecond {
		t.Errorf("it came back after %v", times[1].Sub(times[0]))
	}
}
