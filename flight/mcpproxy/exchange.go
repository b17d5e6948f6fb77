package mcpproxy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/flight/mcpproxy/internal/lax"
)

// maxEvents is how far back in a stream a client with no session can resume it and still be recognised.
const maxEvents = 256

// An exchange is one HTTP request and its response.
type exchange struct {
	*gateway
	request *http.Request
	via     *channel
	reading sync.WaitGroup

	// endpoint is the session that this stream carries, in the older transport.
	endpoint string
	// fault is a JSON-RPC error that may name no request.
	fault lax.Value
}

var errBypass = errors.New("the server sends the client to another address, where its calls would not be recorded")

// watch has a response read on its way to the client.
func (x *exchange) watch(response *http.Response) error {
	if to, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		if to.Scheme == x.upstream.Scheme && strings.EqualFold(to.Host, x.upstream.Host) {
			response.Header.Set("Location", "/"+strings.TrimLeft(to.RequestURI(), "/"))
		} else if x.request.Method != http.MethodGet || x.isUpstream(x.request.URL.Path) {
			return fmt.Errorf("%w: proxy the server at %.80s instead", errBypass, to.Host)
		}
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		return errors.New("the server switches to another protocol")
	}
	if response.ContentLength == 0 {
		x.end(response.StatusCode, nil) // its header is all that the client waits for
		return nil
	}
	status := response.StatusCode
	header := response.Header.Clone()
	body := response.Body
	out, in := io.Pipe()
	response.Body = out
	x.reading.Go(func() {
		defer body.Close()
		tee := &laggingTee{from: body, to: in}
		if err := x.read(tee, header); errors.Is(err, errBypass) {
			in.CloseWithError(err)
			return
		}
		err := tee.drain()
		x.end(status, err)
		in.CloseWithError(cmp.Or(err, tee.flush()))
	})
	return nil
}

// read stops at whatever it cannot make sense of, which is forwarded all the same.
func (x *exchange) read(body io.Reader, header http.Header) error {
	body, err := decompress(body, encodingOf(header))
	if err != nil {
		if !errors.Is(err, io.EOF) {
			x.Warn(fmt.Sprint("cannot read a reply, so its outcome is not recorded: ", err))
		}
		return err
	}
	if kind, _, _ := mime.ParseMediaType(header.Get("Content-Type")); kind == "text/event-stream" {
		return eachEvent(body, x.event)
	}
	for in := lax.NewDecoder(withoutBOM(body)); ; {
		value, err := in.ReadValue()
		if err != nil {
			return err
		}
		messages := readMessages(value)
		x.fromServer(x.via, messages)
		if len(messages) == 1 && messages[0].fault.Is('{') {
			x.fault = bytes.Clone(messages[0].fault)
		}
	}
}

func (x *exchange) event(e event) error {
	if e.id != "" {
		x.noteEvent(e.id)
	}
	switch e.name {
	case "", "message":
		x.fromServer(x.via, readMessages(e.data))
	case "endpoint":
		if x.request.Method != http.MethodGet || x.endpoint != "" {
			break
		}
		to, err := x.request.URL.Parse(strings.TrimSpace(string(e.data)))
		if err != nil || (to.Host != "" && to.Host != x.request.Host) {
			x.Warn(errBypass.Error() + ": have it announce a relative endpoint, or use its streamable HTTP transport")
			return errBypass
		}
		x.endpoint = endpointSession(to)
		x.via = &channel{session: x.endpoint}
		x.endpoints.Store(x.endpoint, nil)
	}
	return nil
}

// noteEvent notes a point from which the stream can be resumed, and with it any stream that it took up.
func (x *exchange) noteEvent(id string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	streams := map[*channel]bool{x.via: true}
	for _, r := range x.waiting {
		if x.via.takesUp(r.via) {
			streams[r.via] = true
		}
	}
	for stream := range streams {
		stream.events = append(stream.events[max(0, len(stream.events)-maxEvents):], id)
	}
	if x.via.resumes != "" {
		x.via.resumes = id
	}
}

// end deals with the requests that the response did not answer.
func (x *exchange) end(status int, err error) {
	x.mu.Lock()
	resumable := len(x.via.events) > 0
	x.mu.Unlock()
	session := x.via.session
	switch {
	case status >= 300:
		reason := fmt.Sprint("the server answered with HTTP status ", status)
		o := outcome{kind: "error", status: flight.Failure, reason: reason}
		if x.fault != nil {
			o.answer = errorAnswer(x.fault)
		}
		x.giveUp(x.carried, o)
	case x.endpoint != "" || (x.request.Method == http.MethodDelete && session != ""):
		x.endpoints.Delete(x.endpoint)
		x.giveUp(func(r *request) bool { return r.via.session == session }, unanswered("the session ended"))
	case resumable || (status == http.StatusAccepted && session != ""):
		// The answers are to come on another stream.
	case x.request.Context().Err() != nil:
		x.giveUp(x.carried, unanswered("the client hung up"))
	case err != nil:
		x.giveUp(x.carried, unanswered("the reply broke off"))
	default:
		x.giveUp(x.carried, unanswered("the reply held no answer that could be read"))
	}
}

func (x *exchange) carried(r *request) bool { return r.via == x.via && r.id != nil }

// fail answers for a server that gave no response to forward.
func (x *exchange) fail(w http.ResponseWriter, r *http.Request, err error) {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	reason := "the client hung up"
	if r.Context().Err() == nil {
		reason = fmt.Sprint("no reply from the server to pass on: ", err)
		x.Warn(reason)
	}
	x.giveUp(x.carried, unanswered(reason))
	http.Error(w, "reckon: "+reason, http.StatusBadGateway)
}
