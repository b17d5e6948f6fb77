// Package keeperhub turns a KeeperHub account's executions into a record, and makes transfers through it.
package keeperhub

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/app/httpcall"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/keeperhub/reply"
	"github.com/reckon/reckon/internal/render/safetext"
)

const (
	defaultURL = "https://app.keeperhub.com"
	maxReply   = 64 << 20
	// The backoff is the one that KeeperHub suggests.
	tries      = 5
	maxBackoff = 30 * time.Second
	// maxWait bounds a wait that a header asks for.
	maxWait     = 2 * time.Minute
	readTimeout = time.Minute
	// shortestKey keeps a placeholder for a key, such as "1", from being blanked out of replies.
	shortestKey = 8
)

// errNotFound is the 404 for an execution or a workflow, as opposed to a route.
var errNotFound = errors.New("KeeperHub does not know it")

// A Client speaks for one account, from one goroutine.
type Client struct {
	// sleep waits, and reports whether ctx lives on.
	sleep func(ctx context.Context, d time.Duration) bool
	now   func() time.Time

	base *url.URL
	key  string
	http *http.Client
	// notBefore is when the rate limit allows the next request.
	notBefore time.Time
}

// NewClient checks the key's kind and the URL, which may be "". It sends nothing.
func NewClient(base, key string) (*Client, error) {
	key = strings.TrimSpace(key)
	switch {
	case key == "":
		return nil, errors.New("set KH_API_KEY to an organisation's key, which starts with kh_: " +
			"the scope mcp:read is enough to read, and mcp:write to send")
	case strings.HasPrefix(key, "wfb_"):
		return nil, errors.New("KH_API_KEY is a wfb_ key, which can only trigger webhooks: " +
			"reading needs an organisation's key, which starts with kh_")
	}
	u, err := parseBase(base)
	if err != nil {
		return nil, err
	}
	client := &http.Client{CheckRedirect: httpcall.Stay}
	return &Client{base: u, key: key, sleep: wait.For, now: time.Now, http: client}, nil
}

func (c *Client) awaitAllowance(ctx context.Context) bool {
	pause := c.notBefore.Sub(c.now())
	return pause <= 0 || c.sleep(ctx, min(pause, maxWait))
}

// persist asks again after a rate limit or an outage.
func (c *Client) persist(ctx context.Context, ask func() (passing bool, err error)) (err error) {
	for try := 0; try < tries && c.awaitAllowance(ctx); try++ {
		var passing bool
		passing, err = ask()
		if !passing {
			break
		}
		if !c.notBefore.After(c.now()) {
			c.notBefore = c.now().Add(min(time.Second<<try, maxBackoff))
		}
	}
	return cmp.Or(ctx.Err(), err)
}

// blame names the service in an error, and keeps the key out of it.
func (c *Client) blame(err error) error {
	if err == nil || errors.Is(err, errNotFound) {
		return err
	}
	return fmt.Errorf("%s: %s", c.base.Host, c.Redact(err.Error()))
}

// Redact takes the key out of the service's own words.
func (c *Client) Redact(text string) string { return strings.ReplaceAll(text, c.key, "***") }

func (c *Client) get(ctx context.Context, path string, query url.Values, into any) (header http.Header, err error) {
	err = c.persist(ctx, func() (passing bool, err error) {
		header, passing, err = c.read(ctx, path, query, into)
		return passing, c.blame(err)
	})
	return header, err
}

func (c *Client) read(
	ctx context.Context, path string, query url.Values, into any,
) (header http.Header, passing bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	request, err := c.request(ctx, http.MethodGet, strings.TrimSuffix(path+"?"+query.Encode(), "?"), nil)
	if err != nil {
		return nil, false, err
	}
	status, header, body, err := c.exchange(request)
	if err != nil {
		return nil, true, err
	} else if status != http.StatusOK {
		return nil, status == http.StatusTooManyRequests || status >= 500, c.refusal(status, path, body)
	}
	if err := reply.Decode(body, into); err != nil {
		cause := safetext.Clip(err.Error(), 120)
		return nil, true, fmt.Errorf("its reply to %s is not the JSON that was expected: %s", path, cause)
	}
	return header, false, nil
}

func (c *Client) request(ctx context.Context, method, target string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base.String()+target, body)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + c.key},
		"User-Agent":    {"reckon"},
		"Accept":        {"application/json"},
	}
	return request, nil
}

func (c *Client) exchange(request *http.Request) (status int, header http.Header, body []byte, err error) {
	response, err := c.http.Do(request)
	if err != nil {
		return 0, nil, nil, errors.Unwrap(err)
	}
	defer response.Body.Close()
	c.heedLimits(response)
	body, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	// A key that is echoed goes before anything can store it, or clip it to a part that Redact would miss.
	if len(c.key) >= shortestKey {
		body = bytes.ReplaceAll(body, []byte(c.key), []byte("***"))
	}
	return response.StatusCode, response.Header, body, err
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
	if after, asked := httpcall.RetryAfter(r.Header); asked && r.StatusCode != http.StatusOK {
		c.notBefore = c.now().Add(min(after, time.Hour))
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
	words := safetext.Clip(c.Redact(strings.TrimSpace(string(said.Error+" "+cmp.Or(said.Detail, said.Message)))), 200)
	switch {
	case status == http.StatusNotFound && said.Error != "" && said.Error != "not_found":
		return errNotFound
	case status == http.StatusNotFound, status/100 == 3:
		return fmt.Errorf("it has no route %s (HTTP %d): check --url", path, status)
	case status == http.StatusUnauthorized:
		return fmt.Errorf("it refuses KH_API_KEY: %s", cmp.Or(words, "HTTP 401"))
	case status == http.StatusForbidden && said.Error == "insufficient_scope" && path == transferRoute:
		return fmt.Errorf("KH_API_KEY may not send, for which it needs the scope mcp:write: %s", words)
	case status == http.StatusForbidden && path != transferRoute:
		return fmt.Errorf("KH_API_KEY may not read %s, for which it needs the scope mcp:read: %s",
			path, cmp.Or(words, "HTTP 403"))
	}
	return fmt.Errorf("HTTP %d %s", status, cmp.Or(words, http.StatusText(status)))
}

func parseBase(base string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSuffix(strings.TrimRight(cmp.Or(base, defaultURL), "/"), "/api"))
	if err != nil || u.Hostname() == "" || !httpcall.Confidential(u) {
		return nil, errors.New("KeeperHub's URL must start with https://, since the key is sent to it")
	}
	return u, nil
}
