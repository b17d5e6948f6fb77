package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

type object = map[string]any

// A Reply is a message to stream, or a way to fail.
type Reply struct {
	Thinking, Text string
	Calls          []Call
	// Stop is the stop_reason, if it is not the usual one.
	Stop string
	// Break, if set, happens once the content has been streamed, in place of the message's end.
	Break Break

	status                    int
	kind, message, retryAfter string
}

// A Call is a use of a tool. Its input is streamed as it is, JSON or not.
type Call struct{ Name, Input string }

// A Break is a way for a stream to go wrong.
type Break int

// The ways.
const (
	// Cut drops the connection, and Ended closes the stream in good order.
	Cut Break = iota + 1
	Ended
	// Stalled sends nothing more until the client leaves.
	Stalled
	// OverloadedMidway sends an error event.
	OverloadedMidway
)

// Say is a message of text. For a brain's Answer, the text is the JSON object.
func Say(text string) Reply { return Reply{Text: text} }

// Use is a message that calls one tool.
func Use(name, input string) Reply { return Reply{Calls: []Call{{name, input}}} }

// Failure is an HTTP error with the API's body.
func Failure(status int, kind, message string) Reply {
	return Reply{status: status, kind: kind, message: message}
}

// Overloaded is HTTP 529.
func Overloaded() Reply { return Failure(529, "overloaded_error", "Overloaded") }

// RateLimited is HTTP 429, with a Retry-After.
func RateLimited(retryAfter string) Reply {
	r := Failure(http.StatusTooManyRequests, "rate_limit_error", "too many requests a minute")
	r.retryAfter = retryAfter
	return r
}

func (r Reply) errorBody() object {
	return object{"type": "error", "error": object{"type": r.kind, "message": r.message}}
}

func (r Reply) refuse(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	if r.retryAfter != "" {
		w.Header().Set("Retry-After", r.retryAfter)
	}
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.errorBody()) // the client may have gone
}

// signature is that of every thinking block.
const signature = "c2lnbmVk"

// An events is a stream being written.
type events struct {
	w      http.ResponseWriter
	blocks int
}

func (e *events) send(kind string, data object) {
	data["type"] = kind
	text, _ := json.Marshal(data) // it is plain values
	fmt.Fprintf(e.w, "event: %s\ndata: %s\n\n", kind, text)
	e.w.(http.Flusher).Flush()
}

// block streams its content in pieces that split words and figures.
func (e *events) block(start object, deltaKind, field, content string, last ...object) {
	e.send("content_block_start", object{"index": e.blocks, "content_block": start})
	for piece := range slices.Chunk([]rune(content), 7) {
		delta := object{"type": deltaKind, field: string(piece)}
		e.send("content_block_delta", object{"index": e.blocks, "delta": delta})
	}
	for _, delta := range last {
		e.send("content_block_delta", object{"index": e.blocks, "delta": delta})
	}
	e.send("content_block_stop", object{"index": e.blocks})
	e.blocks++
}

func (r Reply) write(w http.ResponseWriter, request *http.Request, model string, number int) {
	if r.status != 0 {
		r.refuse(w)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	e, stop := &events{w: w}, "end_turn"
	e.send("message_start", object{"message": object{
		"id": fmt.Sprint("msg_", number), "type": "message", "role": "assistant", "model": model, "content": []any{},
		"stop_reason": nil, "stop_sequence": nil, "usage": object{"input_tokens": 1, "output_tokens": 1},
	}})
	e.send("ping", object{})
	if r.Thinking != "" {
		start := object{"type": "thinking", "thinking": "", "signature": ""}
		last := object{"type": "signature_delta", "signature": signature}
		e.block(start, "thinking_delta", "thinking", r.Thinking, last)
	}
	if r.Text != "" {
		e.block(object{"type": "text", "text": ""}, "text_delta", "text", r.Text)
	}
	for i, call := range r.Calls {
		stop = "tool_use"
		id := fmt.Sprintf("toolu_%d_%d", number, i)
		start := object{"type": "tool_use", "id": id, "name": call.Name, "input": object{}}
		e.block(start, "input_json_delta", "partial_json", call.Input)
	}
	switch r.Break {
	case Cut:
		panic(http.ErrAbortHandler)
	case Ended:
	case Stalled:
		<-request.Context().Done()
	case OverloadedMidway:
		e.send("error", Overloaded().errorBody())
	default:
		e.send("message_delta", object{
			"delta": object{"stop_reason": cmp.Or(r.Stop, stop), "stop_sequence": nil},
			"usage": object{"output_tokens": 1},
		})
		e.send("message_stop", object{})
	}
}
