package mcpproxy

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
)

// A front is a running proxy, whose upstream has a secret in each part of its URL.
type front struct {
	journal
	upstream *httptest.Server
	url      string
	stop     func() error
	warnings chan string
}

func startFront(t *testing.T, serve http.HandlerFunc) front {
	j := newJournal(t)
	return startFrontOn(t, j, j, serve)
}

func startFrontOn(t *testing.T, j journal, r Recorder, serve http.HandlerFunc) front {
	f := front{journal: j, upstream: httptest.NewServer(serve), warnings: make(chan string, 100)}
	t.Cleanup(f.upstream.Close)
	upstream, err := url.Parse(strings.Replace(f.upstream.URL, "//", "//me:secret@", 1) + "/secret/mcp?key=secret")
	testkit.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() {
		done <- Proxy{Recorder: r, Warn: func(text string) { f.warnings <- text }}.Serve(ctx, listener,
			upstream, "recorder")
	}()
	f.url, f.stop = "http://"+listener.Addr().String(), sync.OnceValue(func() error { cancel(); return <-done })
	t.Cleanup(func() { _ = f.stop() }) // the tests that expect a failure check it
	return f
}

// A reply is a response whose body is closed with the test.
type reply struct {
	status int
	header http.Header
	body   io.Reader
}

// ask sends a request such as "POST /", with headers such as "Origin: x".
// It neither decompresses nor follows a redirect.
func (f front) ask(line, body string, headers ...string) reply {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, f.url+path, strings.NewReader(body))
	testkit.Must(f.t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Transport{DisableCompression: true, DisableKeepAlives: true}).RoundTrip(request)
	testkit.Must(f.t, err)
	f.t.Cleanup(func() { response.Body.Close() })
	return reply{response.StatusCode, response.Header, response.Body}
}

func (r reply) text() string {
	text, _ := io.ReadAll(r.body) // some are meant to break off
	return string(text)
}

// expect reads just so much, and so hangs if the proxy holds it back.
func expect(t *testing.T, body io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(body, got); err != nil || string(got) != want {
		t.Fatalf("read %q, want %q: %v", got, want, err)
	}
}

func emit(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	fmt.Fprint(w, text)
	w.(http.Flusher).Flush()
}

func TestAnExchangePassesUnchanged(t *testing.T) {
	call := " " + callOf("1", "pay") + "\r\n"
	answer := strings.ReplaceAll(resultOf("1", sent(hashA)), ",", ",\n  ") + "\n"
	seen := make(chan string, 1)
	f := startFront(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, password, _ := r.BasicAuth()
		seen <- fmt.Sprint(r.URL, " ", password, " ", r.Header["X-Api-Key"], r.Header["Accept-Encoding"], string(body))
		w.Header().Set("Set-Cookie", "secret")
		fmt.Fprint(w, answer)
	})
	r := f.ask("POST /?a=1", call, "X-Api-Key: secret", "Accept-Encoding: br, gzip;q=0.5")
	if got := r.text(); got != answer || r.header.Get("Set-Cookie") != "secret" {
		t.Errorf("the client gets %q and %v", got, r.header)
	}
	if got := <-seen; got != "/secret/mcp?key=secret&a=1 secret [secret] [gzip;q=0.5]"+call {
		t.Errorf("the server gets %q", got)
	}
	f.ask("POST /token", "client_secret=secret").text()
	f.want("pay pending", "pay success result of 0 0xa1")
	for _, s := range f.steps() {
		if text := fmt.Sprintf("%s%s%s", s.Prompt, s.Args, s.Result); strings.Contains(text, "secret") {
			t.Errorf("recorded %s", text)
		}
	}
}

func TestAStreamIsNotHeldBack(t *testing.T) {
	for _, c := range []struct{ end, encoding string }{{"\n", ""}, {"\r\n", ""}, {"\r", ""}, {"\n", "gzip"}} {
		events := []string{
			"\ufeff: hello\n\ndata: {\"id\":1,\"method\":\"ping\"}\n\n",
			"event: message\ndata: {\"id\":1,\ndata:\"result\":" + sent(hashA) + "}\n\n",
		}
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		for i := range events {
			events[i] = strings.ReplaceAll(events[i], "\n", c.end)
			if c.encoding != "" {
				fmt.Fprint(packer, events[i])
				testkit.Must(t, packer.Flush())
				events[i] = string(packed.Next(packed.Len()))
			}
		}
		next := make(chan struct{})
		f := startFront(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", c.encoding)
			for _, event := range events {
				emit(w, event)
				<-next
			}
		})
		body := f.ask("POST /", callOf("1", "pay"), "Accept-Encoding: gzip").body
		expect(t, body, events[0])
		f.want("pay pending")
		next <- struct{}{}
		expect(t, body, events[1])
		f.want("pay pending", "pay success result of 0 0xa1")
		close(next)
	}
}

func TestACompressedCall(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, callOf("1", "pay"))
	testkit.Must(t, packer.Close())
	f := startFront(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, resultOf("1", fmt.Sprintf(`{"isError":%t}`, !bytes.Equal(body, packed.Bytes()))))
	})
	f.ask("POST /", packed.String(), "Content-Encoding: gzip").text()
	f.want("pay pending", "pay success result of 0")
}

func TestResumedStreamsWhoseIDsCollide(t *testing.T) {
	for _, session := range []string{"Mcp-Session-Id", "X-No-Session"} {
		f := startFront(t, func(w http.ResponseWriter, r *http.Request) {
			switch last := r.Header.Get("Last-Event-ID"); last {
			case "":
				emit(w, "id: "+r.Header.Get(session)+"0\ndata:\n\n")
			case "a0":
				emit(w, "id: a1\ndata:\n\n")
			default:
				emit(w, "data: "+resultOf("1", sent(map[string]string{"a1": hashA, "b0": hashB}[last]))+"\n\n")
			}
		})
		f.ask("POST /", callOf("1", "a"), session+": a").text()
		f.ask("POST /", callOf("1", "b"), session+": b").text()
		for _, last := range []string{"b0", "b0", "a0", "a1"} {
			f.ask("GET /", "", session+": "+last[:1], "Last-Event-ID: "+last).text()
		}
		f.want("a pending", "b pending", "b success result of 1 0xb2", "a success result of 0 0xa1")
	}
}

func TestCallsThatGetNoResult(t *testing.T) {
	f := startFront(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Query().Get("do") {
		case "refuse":
			http.Error(w, `{"id":null,"error":{"code":-32000}}`, http.StatusUnauthorized)
		case "break":
			emit(w, "data: {")
			panic(http.ErrAbortHandler)
		case "accept":
			w.WriteHeader(http.StatusAccepted)
		case "move":
			http.Redirect(w, r, "http://"+r.Host+"/other?x=1", http.StatusTemporaryRedirect)
		case "leave":
			http.Redirect(w, r, "http://elsewhere.invalid/secret", http.StatusTemporaryRedirect)
		}
	})
	for _, c := range []struct {
		line   string
		status int
		text   string
	}{
		{"POST /?do=refuse", 401, `HTTP status 401"}{"error":{"code":-32000}}`}, {"POST /?do=break", 200, "broke off"},
		{"POST /", 200, "no answer"},
		{"POST /?do=move", 307, "HTTP status 307"}, {"POST /?do=leave", 502, "another address"},
		{"POST /?do=accept", 202, ""}, {"DELETE /", 200, "the session ended"},
		{"POST /?do=die", 502, "no reply from the server"},
	} {
		body := callOf("1", "pay")
		switch c.line {
		case "DELETE /":
			body = ""
		case "POST /?do=die":
			f.upstream.Close()
		}
		r := f.ask(c.line, body, "Mcp-Session-Id: s")
		text, steps := r.text(), f.steps()
		last := steps[len(steps)-1]
		note := string(last.Prompt) + string(last.Result)
		if r.status != c.status || !strings.Contains(note, c.text) || (last.Status == "pending") != (c.text == "") ||
			strings.Contains(text+note, "secret") {
			t.Errorf("%s gives %d %q, and is recorded as %s %s", c.line, r.status, text, last.Status, note)
		}
		if to := r.header.Get("Location"); r.status == 307 && to != "/other?x=1" {
			t.Errorf("the client is sent past the proxy, to %s", to)
		}
	}
	for len(f.warnings) > 0 {
		if text := <-f.warnings; strings.Contains(text, "secret") {
			t.Errorf("warned %q", text)
		}
	}
}

func TestAnEndpointPastTheProxyIsNotPassedOn(t *testing.T) {
	f := startFront(t, func(w http.ResponseWriter, r *http.Request) {
		emit(w, ": hello\n\n")
		emit(w, "event: endpoint\ndata: http://"+r.Host+"/messages\n\n")
	})
	if text := f.ask("GET /", "").text(); strings.Contains(text, "endpoint") ||
		!strings.Contains(<-f.warnings, "relative endpoint") {
		t.Errorf("the client gets %q", text)
	}
}

func TestWhatIsRefused(t *testing.T) {
	var reached atomic.Int32
	f := startFront(t, func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	for header, want := range map[string]int{
		"Host: rebound.invalid": 403, "Origin: https://page.invalid": 403, "Origin: null": 403,
		"Upgrade: websocket": 501, "Content-Encoding: br": 415,
		"Host: localhost:1": 200, "Host: [::1]:1": 200, "Host: recorder": 200, "Origin: http://localhost:6274": 200,
	} {
		r := f.ask("POST /", callOf("1", "pay"), header)
		if r.status != want || (reached.Swap(0) > 0) != (want == 200) {
			t.Errorf("%s gives %d, want %d: %s", header, r.status, want, r.text())
		}
	}
}

func TestAFailedRecorderStopsServing(t *testing.T) {
	j := newJournal(t)
	g := newGate(j)
	f := startFrontOn(t, j, g, func(http.ResponseWriter, *http.Request) { t.Error("the call was forwarded") })
	go func() {
		<-g.reached
		g.verdict <- io.ErrShortWrite
	}()
	r := f.ask("POST /", "["+callOf("7", "pay")+"]")
	if text := r.text(); r.status != 503 ||
		!strings.HasPrefix(text, `[{"jsonrpc":"2.0","id":7,"error"`) || f.stop() == nil {
		t.Errorf("it answers %d %q, and ends with %v", r.status, text, f.stop())
	}
}
