package rpc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/app/httpcall"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/safetext"
)

const (
	maxReplyBytes   = 128 << 20
	maxMessageRunes = 200
)

type request struct {
	Version string `json:"jsonrpc"`
	ID      int    `json:"id"`
	Method  string `json:"method"`
	Params  []any  `json:"params"`
}

type reply struct {
	ID     jsontext.Value `json:"id"`
	Result stretch        `json:"result"`
	Error  jsontext.Value `json:"error"`
}

// A stretch is where a value lies in a body, which saves copying it out.
type stretch struct{ from, to int64 }

func (s *stretch) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	value, err := in.ReadValue()
	*s = stretch{in.InputOffset() - int64(len(value)), in.InputOffset()}
	return err
}

// bodies holds the buffers that replies are read into. Nothing that is decoded may point into one.
var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// recycle drops a large buffer, or in time every connection would hold one as large as the largest reply.
func recycle(body *bytes.Buffer) {
	const maxKept = 600_000
	if body.Cap() <= maxKept {
		bodies.Put(body)
	}
}

func (r reply) failed() bool { return len(r.Error) > 0 && r.Error.Kind() != 'n' }

// exchange makes one HTTP request. It returns an error if the request failed as
// a whole; otherwise each call has its own result or error.
func (c *Client) exchange(ctx context.Context, limit time.Duration, calls []*Call) *Error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	body := bodies.Get().(*bytes.Buffer)
	defer recycle(body)
	resp, err := c.post(ctx, calls, body)
	if err != nil {
		return c.transportError(err)
	}
	replies, text := parseReplies(body.Bytes())
	lone := len(replies) == 1 && replies[0].failed()
	switch {
	case resp.status != http.StatusOK && len(replies) <= 1:
		var inner *Error
		if lone {
			inner = c.replyError(replies[0].Error)
		}
		return statusError(resp, inner)
	case len(replies) == 0:
		return &Error{Kind: Transient, Message: "the reply is not JSON-RPC"}
	case lone:
		err := c.replyError(replies[0].Error)
		if len(calls) > 1 || string(replies[0].ID) == "null" {
			err.retryAfter = resp.retryAfter
			return err
		}
	}
	failAll(calls, &Error{Kind: Transient, Message: "the reply left this call out"})
	for _, r := range replies {
		id, err := strconv.Atoi(strings.Trim(string(r.ID), `"`))
		if err == nil && id >= 1 && id <= len(calls) {
			calls[id-1].Err = c.accept(calls[id-1], r, text[r.Result.from:r.Result.to], len(calls))
		}
	}
	if resp.status == http.StatusTooManyRequests {
		for _, call := range calls {
			if call.Err != nil && !call.Err.Lasting() {
				call.Err = statusError(resp, call.Err)
			}
		}
	}
	// Turning every call away for the rate or a spent quota is no answer, whatever the HTTP status.
	if !slices.ContainsFunc(calls, func(call *Call) bool { return call.Err == nil || !call.Err.overRate }) {
		calls[0].Err.retryAfter = resp.retryAfter
		return calls[0].Err
	}
	return nil
}

func (c *Client) accept(call *Call, r reply, result []byte, batch int) *Error {
	if r.failed() {
		err := c.replyError(r.Error)
		call.declined = true
		if err.Kind == batchTooLarge && batch > 1 {
			c.smallerBatch(batch, err)
			err.Kind = Transient
			err.overSize = true
			call.declined = false
		}
		return err
	}
	if len(result) == 0 {
		return &Error{Kind: Transient, Message: "the reply has neither a result nor an error"}
	}
	if err := call.decode(result); err != nil {
		return &Error{Kind: Unclear, Message: c.scrub(fmt.Sprintf("unreadable reply to %s: %v", call.method, err))}
	}
	return nil
}

// A response is an HTTP reply, but for its body.
type response struct {
	status     int
	retryAfter time.Duration
}

func (c *Client) post(ctx context.Context, calls []*Call, body *bytes.Buffer) (*response, error) {
	requests := make([]request, len(calls))
	for i, call := range calls {
		requests[i] = request{"2.0", i + 1, call.method, call.params}
	}
	var payload any = requests
	if len(calls) == 1 {
		payload = requests[0] // some endpoints take no batch at all
	}
	encoded, err := chains.Marshal(payload)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.address.url, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "reckon")
	maps.Copy(req.Header, c.options.Header)
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body.Reset()
	_, err = body.ReadFrom(io.LimitReader(resp.Body, maxReplyBytes))
	after, _ := httpcall.RetryAfter(resp.Header)
	return &response{resp.StatusCode, after}, err
}

// parseReplies returns nil for anything but whole JSON, so a cut reply yields no result. The results lie in text.
func parseReplies(body []byte) (replies []reply, text []byte) {
	body = bytes.TrimSpace(body)
	if bytes.HasPrefix(body, []byte("{")) {
		body = fmt.Appendf(nil, "[%s]", body)
	}
	if chains.Unmarshal(body, &replies) != nil {
		return nil, nil
	}
	return replies, body
}

func (c *Client) replyError(raw jsontext.Value) *Error {
	var e struct {
		Code    int            `json:"code"`
		Message string         `json:"message"`
		Data    jsontext.Value `json:"data"`
	}
	if chains.Unmarshal(raw, &e) != nil {
		e.Message = strings.Trim(string(raw), `"`)
	}
	err := &Error{Kind: classify(e.Code, e.Message), Message: c.scrub(cmp.Or(e.Message, fmt.Sprint("error ", e.Code)))}
	err.overRate = err.Kind == Transient && (e.Code == http.StatusTooManyRequests || overLimit.MatchString(e.Message))
	var data hexutil.Bytes
	if err.Kind == Reverted && chains.Unmarshal(e.Data, &data) == nil {
		err.Data = data
	}
	return err
}

func statusError(resp *response, inner *Error) *Error {
	code := resp.status
	err := &Error{Kind: Transient, Message: strings.TrimSpace(fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)))}
	if inner != nil {
		err.Message += ": " + inner.Message
	}
	switch {
	case code == http.StatusTooManyRequests:
		err.overRate = true
	case inner != nil && inner.Kind != Unclear:
		err.Kind = inner.Kind
		err.Data = inner.Data
		err.overRate = inner.overRate
	case code == http.StatusRequestEntityTooLarge:
		err.Kind = batchTooLarge
	case code == http.StatusBadRequest:
		err.Kind = Unclear
	case code < 500 && code != http.StatusRequestTimeout:
		err.refused = true
	}
	err.retryAfter = resp.retryAfter
	return err
}

func (c *Client) transportError(err error) *Error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	out := &Error{Kind: Transient, Message: c.scrub(err.Error())}
	dns, isDNS := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		out.Message, out.timedOut = "no answer in time", true
	case errors.Is(err, syscall.ECONNREFUSED):
		out.Message, out.refused = "connection refused", true
	case isDNS:
		out.Message, out.refused = "cannot resolve the host: "+dns.Err, true
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		out.Message = "the connection was cut"
	}
	return out
}

func (c *Client) scrub(message string) string {
	return safetext.Clip(c.address.secrets.Replace(message), maxMessageRunes)
}
