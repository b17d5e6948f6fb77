package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go"

	"github.com/reckon/reckon/internal/app/httpcall"
)

// A failure is why a request gave no reply. It never holds the key, or more of the URL than its host.
type failure struct {
	cause, advice string
	// passing is set where asking again may help.
	passing    bool
	retryAfter time.Duration
}

func (f *failure) Error() string { return f.cause + ": " + f.advice }

const (
	tryLater = "try again in a few minutes"
	checkURL = "check ANTHROPIC_BASE_URL, or model.base_url in the config"
)

// explain words an error. status is 0 if no reply began.
func (a *API) explain(err error, status int, header http.Header) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	kind, said := a.whatWasSaid(err)
	isStream := strings.HasPrefix(header.Get("Content-Type"), "text/event-stream")
	switch {
	case errors.Is(err, errSilent):
		return &failure{
			cause:  fmt.Sprintf("%s was silent for %s", a.host, a.timeout),
			advice: "try again, or raise model.timeout in the config",
		}
	case errors.Is(err, errEndless):
		return &failure{cause: a.host + " sent a reply without end", advice: checkURL}
	case status == 0:
		if inner, ok := errors.AsType[*url.Error](err); ok {
			err = inner.Err
		}
		return &failure{
			cause:   fmt.Sprintf("cannot reach %s (%s)", a.host, quote(err.Error(), a.key)),
			advice:  "check the network, and the service's URL",
			passing: true,
		}
	case status/100 == 2 && kind == "" && !isStream, status/100 == 3:
		return &failure{
			cause:  fmt.Sprintf("%s does not answer as the Messages API does (HTTP %d)", a.host, status),
			advice: checkURL,
		}
	case status/100 == 2 && kind == "":
		return &failure{cause: "the reply from " + a.host + " broke off", advice: tryLater, passing: true}
	}
	f := &failure{}
	f.retryAfter, _ = httpcall.RetryAfter(header)
	// An error in mid-stream has only its kind to go by.
	status = cmp.Or(statusOf[kind], status)
	switch {
	case status == http.StatusUnauthorized:
		f.cause, f.advice = "refuses ANTHROPIC_API_KEY", "check that the key is whole and not revoked"
	case status == http.StatusPaymentRequired, status == http.StatusForbidden:
		f.cause, f.advice = "does not let this key use "+a.model, "check its account's billing and permissions"
	case status == http.StatusNotFound:
		f.cause, f.advice = "does not know the model "+a.model, "set RECKON_MODEL to one that it has, or "+checkURL
	case status == http.StatusTooManyRequests:
		f.cause = "is limiting this key's rate"
		f.advice = tryLater
		f.passing = true
	case status == statusOverloaded:
		f.cause = "is overloaded"
		f.advice = tryLater
		f.passing = true
	case status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusConflict:
		f.cause = fmt.Sprintf("refuses the request with HTTP %d", status)
		f.advice = "check the account and RECKON_MODEL, or ask for less"
	default:
		f.cause = "failed with " + cmp.Or(quote(kind, a.key), fmt.Sprint("HTTP ", status))
		f.advice, f.passing = tryLater, true
	}
	f.cause = a.host + " " + f.cause
	if said != "" {
		f.cause += " (" + said + ")"
	}
	f.passing = f.passing && header.Get("X-Should-Retry") != "false"
	if f.retryAfter > maxWait {
		f.advice = "try again in " + f.retryAfter.Round(time.Second).String()
	}
	return f
}

const statusOverloaded = 529

var statusOf = map[string]int{
	"authentication_error": http.StatusUnauthorized, "rate_limit_error": http.StatusTooManyRequests,
	"overloaded_error": statusOverloaded, "invalid_request_error": http.StatusBadRequest,
}

// whatWasSaid reads the service's own error, if err is one.
func (a *API) whatWasSaid(err error) (kind, message string) {
	var body struct {
		Error struct{ Type, Message string }
	}
	// An error event has no type of its own in the SDK.
	raw := strings.TrimPrefix(err.Error(), "received error while streaming: ")
	if refusal, ok := errors.AsType[*anthropic.Error](err); ok {
		raw = refusal.RawJSON()
	}
	_ = json.Unmarshal([]byte(raw), &body) // a gateway answers in HTML
	return body.Error.Type, quote(body.Error.Message, a.key)
}
