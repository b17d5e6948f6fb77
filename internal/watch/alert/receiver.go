package alert

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/app/httpcall"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/store"
)

// A Service is a kind of receiver.
type Service struct {
	name string
	// takes is the kind of event that it is sent.
	takes string
	// minInterval is the least time between two requests, and maxEvents how many events one may carry.
	minInterval time.Duration
	maxEvents   int
	// format is nil for a service that takes each event as it is.
	format func([]Alert) any
}

// The services. A chat message counts the alerts that do not fit in it, so one can stand for very many.
var (
	Discord   = Service{"Discord", Event, 2 * time.Second, 10_000, forDiscord}
	Slack     = Service{"Slack", Event, time.Second, 10_000, forSlack}
	Webhook   = Service{"the webhook", Event, 0, 200, forWebhook}
	KeeperHub = Service{"KeeperHub", Detected, time.Minute / 60, 1, nil}
)

// A Receiver is one URL. No error quotes that, since it is a secret.
type Receiver struct {
	Service
	url    *url.URL
	bearer string
}

// NewReceiver treats a Webhook at Discord's or Slack's own host as that service. bearer may be empty.
func NewReceiver(s Service, address, bearer string) (*Receiver, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return nil, errors.New("give a whole URL, which starts with https:// or http://")
	}
	switch host := "." + strings.ToLower(u.Hostname()); {
	case s.name != Webhook.name:
	case strings.HasSuffix(host, ".discord.com") || strings.HasSuffix(host, ".discordapp.com"):
		s = Discord
	case host == ".hooks.slack.com":
		s = Slack
	}
	if s.name == Discord.name {
		query := u.Query()
		query.Set("wait", "true") // without it, Discord answers before it has saved the message
		u.RawQuery = query.Encode()
	}
	return &Receiver{s, u, bearer}, nil
}

func (r *Receiver) String() string { return r.name + " at " + r.url.Host }

func (r *Receiver) id() string { return digest([]byte(r.name + r.url.String())) }

func digest(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text))[:32] }

func (r *Receiver) body(events []store.Event) ([]byte, error) {
	if r.format == nil {
		return events[0].Data, nil
	}
	alerts := make([]Alert, len(events))
	for i, e := range events {
		if err := json.Unmarshal(e.Data, &alerts[i]); err != nil {
			return nil, err
		}
	}
	return safetext.Marshal(r.format(alerts))
}

// A refusal is a reply that is no success.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return fmt.Sprintf("HTTP %d: %s", r.status, r.text) }

var client = &http.Client{Timeout: 15 * time.Second, CheckRedirect: httpcall.Stay}

// send also returns how long the receiver wants to be left alone.
func (r *Receiver) send(ctx context.Context, events []store.Event) (pause time.Duration, err error) {
	body, err := r.body(events)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url.String(), bytes.NewReader(body))
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", digest(body))
	if r.bearer != "" {
		request.Header.Set("Authorization", "Bearer "+r.bearer)
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // the status decides
	pause = requestedPause(response, reply)
	if response.StatusCode/100 == 2 {
		return pause, nil
	}
	return pause, &refusal{response.StatusCode, r.explain(response.StatusCode, string(reply))}
}

// maxPause keeps a mistaken header from silencing the watcher.
const maxPause = time.Hour

func requestedPause(response *http.Response, reply []byte) time.Duration {
	var said struct {
		Seconds float64 `json:"retry_after"`
	}
	_ = json.Unmarshal(reply, &said) // only Discord says it there
	h := response.Header
	after, _ := httpcall.RetryAfter(h)
	seconds := max(said.Seconds, after.Seconds())
	resetAfter, err := strconv.ParseFloat(h.Get("X-RateLimit-Reset-After"), 64)
	if err == nil && resetAfter > seconds && h.Get("X-RateLimit-Remaining") == "0" {
		seconds = resetAfter
	}
	return time.Duration(max(0, min(seconds, maxPause.Seconds())) * float64(time.Second))
}

var keeperHubRefusals = map[int]string{
	400: "the workflow's trigger is not a webhook",
	401: "it refuses KH_WEBHOOK_KEY, which must be a wfb_ key",
	402: "the organisation's plan does not allow it",
	403: "the key's user is not a member of the workflow's organisation",
	404: "there is no such workflow",
	410: "the workflow is disabled",
}

// explain leaves out whatever of the URL or the key a reply repeats.
func (r *Receiver) explain(status int, reply string) string {
	if text := keeperHubRefusals[status]; r.name == KeeperHub.name && text != "" {
		return text
	}
	isSeparator := func(c rune) bool { return strings.ContainsRune("/?&=:@", c) }
	secrets := strings.FieldsFunc(r.url.String()+"/"+r.url.Path+"/"+r.bearer, isSeparator)
	for _, secret := range secrets {
		if len(secret) >= 8 {
			reply = strings.ReplaceAll(reply, secret, "…")
		}
	}
	return cmp.Or(safetext.Clip(safetext.Line(strings.TrimSpace(reply)), 160), http.StatusText(status))
}
