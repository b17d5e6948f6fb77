package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
)

const (
	tries        = 4
	firstBackoff = 500 * time.Millisecond
	// maxWait is the longest Retry-After that is waited out.
	maxWait = time.Minute
	// maxReply and maxAttempt end a stream that goes on without end.
	maxReply   = 8 << 20
	maxAttempt = 10 * time.Minute
)

// A reply is one whole message of the model's.
type reply struct {
	text  string
	calls []call
	// blocks are what must be sent back as this turn, thinking included.
	blocks   []anthropic.ContentBlockParamUnion
	cutShort bool
}

type call struct {
	id, name string
	// input is as it was streamed, and need not be JSON.
	input []byte
}

// send asks again after a failure that may pass. The SDK's own retries would miss those in mid-stream.
func (a *API) send(
	ctx context.Context, system string, messages []anthropic.MessageParam, onRetry func(string),
	options ...option.RequestOption,
) (*reply, error) {
	params := anthropic.MessageNewParams{Model: anthropic.Model(a.model), MaxTokens: maxTokens, Messages: messages}
	if system != "" {
		params.System = []anthropic.TextBlockParam{{Text: system}}
	}
	for try := 1; ; try++ {
		var r *reply
		f := a.attempt(ctx, func(ctx context.Context, watch option.RequestOption) (err error) {
			r, err = a.stream(ctx, params, append([]option.RequestOption{watch}, options...))
			return err
		})
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case f == nil:
			return r, nil
		case !f.passing || try == tries || f.retryAfter > maxWait:
			return nil, f
		}
		delay := cmp.Or(f.retryAfter, firstBackoff<<(try-1))
		if onRetry != nil {
			onRetry(fmt.Sprintf("%s; asking again in %s", f.cause, delay))
		}
		if !a.pause(ctx, delay) {
			return nil, ctx.Err()
		}
	}
}

func (a *API) stream(
	ctx context.Context, params anthropic.MessageNewParams, options []option.RequestOption,
) (*reply, error) {
	messages := anthropic.NewMessageService(a.options...)
	stream := messages.NewStreaming(ctx, params, options...)
	defer stream.Close()
	var message anthropic.Message
	// Input that is not JSON would fail the whole message in the SDK, and is only one bad call.
	inputs := map[int64][]byte{}
	for stream.Next() {
		event := stream.Current()
		if event.Type == "content_block_delta" && event.Delta.Type == "input_json_delta" {
			inputs[event.Index] = append(inputs[event.Index], event.Delta.PartialJSON...)
		} else if err := message.Accumulate(event); err != nil {
			return nil, err
		} else if event.Type == "message_stop" {
			return a.read(&message, inputs)
		}
	}
	return nil, cmp.Or(stream.Err(), io.ErrUnexpectedEOF)
}

func (a *API) read(message *anthropic.Message, inputs map[int64][]byte) (*reply, error) {
	switch message.StopReason {
	case "refusal":
		return nil, &failure{cause: a.model + " declined to answer", advice: "put it another way, or try another model"}
	case "model_context_window_exceeded":
		return nil, &failure{cause: "the conversation is too long for " + a.model, advice: "start a new one"}
	}
	r := &reply{cutShort: message.StopReason == "max_tokens"}
	for i, block := range message.Content {
		switch block.Type {
		case "text":
			r.text += block.Text
			if !blank(block.Text) {
				r.blocks = append(r.blocks, anthropic.NewTextBlock(block.Text))
			}
		case "tool_use":
			c := call{block.ID, block.Name, inputs[int64(i)]}
			if len(c.input) == 0 && !r.cutShort {
				c.input = block.Input
			}
			r.calls = append(r.calls, c)
			r.blocks = append(r.blocks, anthropic.NewToolUseBlock(c.id, c.objectOrEmpty(), c.name))
		case "thinking", "redacted_thinking":
			r.blocks = append(r.blocks, block.ToParam())
		}
	}
	return r, nil
}

var (
	errSilent  = errors.New("silent")
	errEndless = errors.New("endless")
)

// attempt runs one request, which must take the option that watches its reply.
func (a *API) attempt(ctx context.Context, request func(context.Context, option.RequestOption) error) *failure {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(a.timeout, func() { cancel(errSilent) })
	whole := time.AfterFunc(max(maxAttempt, a.timeout), func() { cancel(errEndless) })
	defer silence.Stop()
	defer whole.Stop()
	var status int
	var header http.Header
	watch := func(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		response, err := next(r)
		if err == nil {
			size := 0
			status, header = response.StatusCode, response.Header
			response.Body = watched{response.Body, func(n int) {
				silence.Reset(a.timeout)
				size += n
				if size > maxReply {
					cancel(errEndless)
				}
			}}
		}
		return response, err
	}
	err := request(ctx, option.WithMiddleware(watch))
	if err == nil {
		return nil
	}
	return a.explain(cmp.Or(context.Cause(ctx), err), status, header)
}

// watched tells of each read of a body, since the SDK hides the pings that show a stream to be alive.
type watched struct {
	io.ReadCloser
	onRead func(n int)
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	w.onRead(n)
	return n, err
}
