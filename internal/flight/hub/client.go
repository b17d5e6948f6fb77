package hub

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/httpcall"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/render/show"
)

const (
	requestTimeout = 15 * time.Second
	// maxReply has room for a step whose four fields were each published alone.
	maxReply = 16 * MaxBody
	// A request that is told to wait is retried up to maxRetries times, unless the wait is over maxPause.
	maxRetries = 8
	maxPause   = 15 * time.Second
)

// A Client speaks to one hub, and vouches for nothing that it returns. It is safe for concurrent use.
type Client struct {
	base *url.URL
	http *http.Client
}

// NewClient connects to nothing yet. No error quotes the URL, which may hold a password.
func NewClient(address string) (*Client, error) {
	base, err := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/"))
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" || base.RawQuery != "" {
		return nil, errors.New("give its URL, starting with http:// or https:// and with no query")
	}
	return &Client{base, &http.Client{Timeout: requestTimeout, CheckRedirect: httpcall.Stay}}, nil
}

// Name is the hub's host.
func (c *Client) Name() string { return c.base.Host }

// IsAbsent reports whether a hub said that it has no such thing.
func IsAbsent(err error) bool {
	r, ok := errors.AsType[*Refusal](err)
	return ok && r.Status == http.StatusNotFound
}

// fetch posts a body, or with none gets.
func (c *Client) fetch(ctx context.Context, path string, body []byte) ([]byte, error) {
	for try := 0; ; try++ {
		reply, err := c.fetchOnce(ctx, path, body)
		r, refused := errors.AsType[*Refusal](err)
		if !refused || r.Status != http.StatusTooManyRequests || try == maxRetries || r.RetryAfter > maxPause {
			return reply, err
		}
		if !wait.For(ctx, r.RetryAfter) {
			return nil, err
		}
	}
}

func (c *Client) fetchOnce(ctx context.Context, path string, body []byte) ([]byte, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base.String()+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the hub %s: %w", c.Name(), errors.Unwrap(err))
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	r := &Refusal{Status: response.StatusCode}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the hub %s broke off its reply: %w", c.Name(), err)
	case len(reply) > maxReply:
		return nil, fmt.Errorf("the hub %s sent more than %d MiB", c.Name(), maxReply>>20)
	case r.Status/100 == 2:
		return reply, nil
	case json.Unmarshal(reply, r) != nil || r.Message == "":
		return nil, fmt.Errorf("%s answers HTTP %d, and not as a flight hub does: check its URL", c.Name(), r.Status)
	default:
		after, _ := httpcall.RetryAfter(response.Header)
		r.RetryAfter = min(max(after, time.Second), time.Hour)
		r.Message = fmt.Sprintf("%.300s", r.Message)
		return nil, fmt.Errorf("the hub %s says: %w", c.Name(), r)
	}
}

func (c *Client) call(ctx context.Context, path string, send, into any) (err error) {
	var body []byte
	if send != nil {
		if body, err = json.Marshal(send); err != nil {
			return err
		}
		if len(body) > MaxBody {
			const text = "a hub takes at most %d MiB, and this is %s bytes: pass it on as a file"
			return fmt.Errorf(text, MaxBody>>20, show.Number(len(body)))
		}
	}
	reply, err := c.fetch(ctx, path, body)
	if err != nil {
		return err
	}
	var versioned struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(reply, &versioned) != nil || versioned.Version != Version || json.Unmarshal(reply, into) != nil {
		return c.notAHub()
	}
	return nil
}

func (c *Client) notAHub() error {
	return fmt.Errorf("%s does not answer as a flight hub of version %d does: check its URL", c.Name(), Version)
}

// PostRoots posts at most MaxPosted batches.
func (c *Client) PostRoots(ctx context.Context, batches []flight.Batch) ([]Taken, error) {
	var reply Roots
	if err := c.call(ctx, Prefix+"/roots", map[string]any{"batches": batches}, &reply); err != nil {
		return nil, err
	}
	if len(reply.Batches) != len(batches) {
		return nil, c.notAHub()
	}
	return reply.Batches, nil
}

// Publish makes a disclosure public.
func (c *Client) Publish(ctx context.Context, d *flight.Disclosure) (p Published, err error) {
	err = c.call(ctx, Prefix+"/proofs", d, &p)
	return p, err
}

// Proof is the text of a published disclosure.
func (c *Client) Proof(ctx context.Context, batchID common.Hash, seq uint64) ([]byte, error) {
	return c.fetch(ctx, ProofPath(batchID, seq), nil)
}

// Health asks the hub how it is.
func (c *Client) Health(ctx context.Context) (h Health, err error) {
	err = c.call(ctx, "/healthz", nil, &h)
	return h, err
}

// AgentPath is the route of an agent's page, under which its lists are.
func AgentPath(agent common.Address) string { return Prefix + "/agents/" + show.Hex(agent) }

// standing is an agent's page, without its lists.
func (c *Client) standing(ctx context.Context, agent common.Address) (s Standing, err error) {
	err = c.call(ctx, AgentPath(agent)+"?limit=1", nil, &s)
	return s, err
}

// Agent is an agent's page, as any visitor gets it.
func (c *Client) Agent(ctx context.Context, agent common.Address) (page Agent, err error) {
	err = c.call(ctx, AgentPath(agent), nil, &page)
	return page, err
}

// List reads a list from a cursor, to its end or to about a limit.
func List[T any](ctx context.Context, c *Client, path, after string, limit int) (items []T, whole bool, err error) {
	// A reply has its items under the last word of the path.
	field := path[strings.LastIndexByte(path, '/')+1:]
	// Pages are counted too, so that a hub cannot go on for ever with short ones.
	for pages := 0; len(items) < limit && pages <= limit/MaxPage; pages++ {
		var reply map[string]jsontext.Value
		query := fmt.Sprintf("?limit=%d&after=%s", min(limit, MaxPage), url.QueryEscape(after))
		if err := c.call(ctx, path+query, nil, &reply); err != nil {
			return nil, false, err
		}
		var page []T
		if json.Unmarshal(reply[field], &page) != nil || len(page) > MaxPage {
			return nil, false, c.notAHub()
		}
		after = ""
		if reply["next"] != nil && json.Unmarshal(reply["next"], &after) != nil {
			return nil, false, c.notAHub()
		}
		items = append(items, page...)
		if after == "" {
			return items, true, nil
		}
	}
	return items, false, nil
}
