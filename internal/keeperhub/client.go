// Package keeperhub turns a KeeperHub account's executions into a record.
package keeperhub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/keeperhub/reply"
	"github.com/reckon/reckon/internal/safetext"
)

const (
	defaultURL = "https://app.keeperhub.com"
	maxReply   = 64 << 20
	// The backoff is the one that KeeperHub suggests.
	tries      = 5
	maxBackoff = 30 * time.Second
	// maxWait bounds a wait that a header asks for.
	maxWait = 2 * time.Minute
)

// errNotFound is the 404 for an execution or a workflow, as opposed to a route.
var errNotFound = errors.New("KeeperHub does not know it")

// A Client reads one account, from one goroutine.
type Client struct {
	// Sleep waits, and reports whether ctx lives on.
	Sleep func(ctx context.Context, d time.Duration) bool
	Now   func() time.Time

	base *url.URL
	key  string
	http *http.Client
	// notBefore is when the rate limit allows the next request.
	notBefore time.Time
}

// NewClient checks the key's kind and the URL, which may be "". It sends nothing.
func NewClient(base, key string) (*Client, error) {
	switch key = strings.TrimSpace(key); {
	case key == "":
		return nil, errors.New("set KH_API_KEY to an organisation's key, which starts with kh_ and needs only the scope mcp:read")
	case strings.HasPrefix(key, "wfb_"):
		return nil, errors.New("KH_API_KEY is a wfb_ key, which can only trigger webhooks: reading needs an organisation's key, which starts with kh_")
	}
	u, err := parseBase(base)
	if err != nil {
		return nil, err
	}
	return &Client{base: u, key: key, Sleep: sleep, Now: time.Now, http: &http.Client{
		Timeout:       time.Minute,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// get asks again after a rate limit or an outage.
func (c *Client) get(ctx context.Context, path string, query url.Values, into any) (header http.Header, err error) {
	for try := range tries {
		if wait := c.notBefore.Sub(c.Now()); wait > 0 && !c.Sleep(ctx, min(wait, maxWait)) {
			return nil, ctx.Err()
		}
		var passing bool
		if header, passing, err = c.attempt(ctx, path, query, into); !passing || ctx.Err() != nil {
			break
		}
		if !c.notBefore.After(c.Now()) {
			c.notBefore = c.Now().Add(min(time.Second<<try, maxBackoff))
		}
	}
	if err != nil && !errors.Is(err, errNotFound) {
		err = fmt.Errorf("%s: %s", c.base.Host, strings.ReplaceAll(err.Error(), c.key, "***"))
	}
	return header, cmp.Or(ctx.Err(), err)
}

func (c *Client) attempt(ctx context.Context, path string, query url.Values, into any) (header http.Header, passing bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(c.base.String()+path+"?"+query.Encode(), "?"), nil)
	if err != nil {
		return nil, false, errors.Unwrap(err)
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.key}, "User-Agent": {"reckon"}, "Accept": {"application/json"}}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, true, errors.Unwrap(err)
	}
	defer response.Body.Close()
	c.heedLimits(response)
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return nil, true, err
	}
	if response.StatusCode == http.StatusOK {
		if err := reply.Decode(body, into); err != nil {
			return nil, true, fmt.Errorf("its reply to %s is not the JSON that was expected: %s", path, safetext.Clip(err.Error(), 120))
		}
		return response.Header, false, nil
	}
	return nil, response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= 500, c.refusal(response.StatusCode, path, body)
}

// heedLimits leaves a tenth of the key's allowance, which the agent itself may be using.
func (c *Client) heedLimits(r *http.Response) {
	number := func(name string) int64 {
		n, err := strconv.ParseInt(r.Header.Get(name), 10, 40)
		if err != nil {
			return -1
		}
		return n
	}
	if after := number("Retry-After"); after >= 0 && r.StatusCode != http.StatusOK {
		c.notBefore = c.Now().Add(time.Duration(min(after, 3600)) * time.Second)
	} else if left := number("X-RateLimit-Remaining"); left >= 0 && left <= max(0, number("X-RateLimit-Limit"))/10 {
		c.notBefore = time.Unix(number("X-RateLimit-Reset"), 0)
	}
}

func (c *Client) refusal(status int, path string, body []byte) error {
	var said struct {
		Error   reply.Text `json:"error"`
		Detail  reply.Text `json:"detail"`
		Message reply.Text `json:"message"`
	}
	_ = reply.Decode(body, &said) // a gateway answers in HTML
	words := safetext.Clip(strings.ReplaceAll(strings.TrimSpace(string(said.Error+" "+cmp.Or(said.Detail, said.Message))), c.key, "***"), 200)
	switch {
	case status == http.StatusNotFound && said.Error != "" && said.Error != "not_found":
		return errNotFound
	case status == http.StatusNotFound, status/100 == 3:
		return fmt.Errorf("it has no route %s (HTTP %d): check --url", path, status)
	case status == http.StatusUnauthorized:
		return fmt.Errorf("it refuses KH_API_KEY: %s", cmp.Or(words, "HTTP 401"))
	case status == http.StatusForbidden:
		return fmt.Errorf("KH_API_KEY may not read %s, for which it needs the scope mcp:read: %s", path, cmp.Or(words, "HTTP 403"))
	}
	return fmt.Errorf("HTTP %d %s", status, cmp.Or(words, http.StatusText(status)))
}

func parseBase(base string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSuffix(strings.TrimRight(cmp.Or(base, defaultURL), "/"), "/api"))
	if err != nil || u.Hostname() == "" || (u.Scheme != "https" && (u.Scheme != "http" || (u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()))) {
		return nil, errors.New("KeeperHub's URL must start with https://, since the key is sent to it")
	}
	return u, nil
}
