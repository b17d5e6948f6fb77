package mcpproxy

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/testkit"
)

// A relay is a running proxy, with the test at both its ends.
type relay struct {
	t                      testing.TB
	client, server         *io.PipeWriter
	clientGets, serverGets *io.PipeReader
	done                   chan error
}

func startRelay(t testing.TB, p Proxy) *relay {
	fromClient, client := io.Pipe()
	fromServer, server := io.Pipe()
	clientGets, toClient := io.Pipe()
	serverGets, toServer := io.Pipe()
	r := &relay{t, client, server, clientGets, serverGets, make(chan error, 1)}
	go func() { r.done <- p.Relay(fromClient, toClient, fromServer, toServer) }()
	return r
}

// play sends lines from the client, or after "<" from the server, and requires each to arrive unchanged.
func (r *relay) play(lines ...string) {
	r.t.Helper()
	for _, line := range lines {
		from, to := r.client, r.serverGets
		if rest, isReply := strings.CutPrefix(line, "<"); isReply {
			line, from, to = rest, r.server, r.clientGets
		}
		_, err := io.WriteString(from, line+"\n")
		testkit.Must(r.t, err)
		got := make([]byte, len(line)+1)
		if _, err := io.ReadFull(to, got); err != nil || string(got) != line+"\n" {
			r.t.Fatalf("%.200q arrives as %.200q: %v", line, got, err)
		}
	}
}

func (r *relay) stop() error {
	r.client.Close()
	r.server.Close()
	return <-r.done
}

func converse(t testing.TB, p Proxy, lines ...string) journal {
	t.Helper()
	j := newJournal(t)
	p.Recorder = j
	r := startRelay(t, p)
	r.play(lines...)
	testkit.Must(t, r.stop())
	return j
}

func TestConversations(t *testing.T) {
	const cancel = `{"method":"notifications/cancelled","params":{"requestId":1,"reason":"too slow"}}`
	poll := func(id, method string) string {
		return fmt.Sprintf(`{"id":%s,"method":"tasks/%s","params":{"taskId":"t"}}`, id, method)
	}
	twoHashes := fmt.Sprintf(`"structuredContent":{"txHashes":[%q,%q]}}`, hashA, hashB)
	for name, c := range map[string]struct{ lines, want []string }{
		"results and errors": {
			[]string{callOf("1", "a"), callOf("2", "b") + "\r", callOf("3", "c"), `<{"id":3,"error":{"code":1}}`, "<" +
				resultOf("2", `{"isError":true}`) + "\r", `<{"id":1,"error":null,"result":{}}`},
			[]string{
				"a pending", "b pending", "c pending", "c failure error of 2", "b failure error of 1",
				"a success result of 0",
			},
		},
		"a string is not a number": {
			[]string{
				callOf("1", "a"), callOf(`"1"`, "b"), "<" + resultOf(`"\u0031"`, "{}"), "<" + resultOf("1.0", "{}"),
			},
			[]string{"a pending", "b pending", "b success result of 1", "a success result of 0"},
		},
		"long ids, exact and rounded": {
			[]string{
				callOf("9007199254740992", "a"), callOf("9007199254740993", "b"),
				"<" + resultOf("9007199254740993", "{}"), callOf("12345678901234567891", "c"),
				"<" + resultOf("12345678901234567000", "{}"),
			},
			[]string{
				"a pending", "b pending", "b success result of 1", "c pending", "c success result of 3",
				"a failure unanswered of 0",
			},
		},
		"reused ids": {
			[]string{`{"id":1,"method":"ping"}`, callOf("1", "a"), callOf("1", "b"), "<" + resultOf("1", "{}"), "<" +
				resultOf("1", "{}"), "<" + resultOf("1", "{}"), "<" + resultOf("1", "{}")},
			[]string{"a pending", "b pending", "a success result of 0?", "b success result of 1"},
		},
		"the server's own request": {
			[]string{
				callOf("1", "a"), `<{"id":1,"method":"roots/list"}`, `{"id":1,"error":{"code":1}}`, "<starting up",
				"<" + resultOf("1", "{}"),
			},
			[]string{"a pending", "a success result of 0"},
		},
		"a batch, with a call that is a notification": {
			[]string{
				"[" + callOf("1", "a") +
					`,{"method":"tools/call","params":{"name":"b"}},{"method":"notifications/initialized"},` +
					callOf("2", "c") + "]", "<[" + resultOf("2", "{}") + "," + resultOf("1", "{}") + "]",
			},
			[]string{"a pending", "b pending", "c pending", "c success result of 2", "a success result of 0"},
		},
		"cancelled": {[]string{callOf("1", "a"), cancel, cancel}, []string{"a pending", "a failure cancelled of 0"}},
		"cancelled too late": {
			[]string{callOf("1", "pay"), cancel, "<" + resultOf("1", sent(hashA))},
			[]string{"pay pending", "pay failure cancelled of 0", "pay success result of 0 0xa1"},
		},
		"more input": {
			[]string{callOf("1", "pay"), "<" + resultOf("1", `{"resultType":"input_required"}`), callOf("2",
				"pay"), "<" + resultOf("2", sent(hashA))},
			[]string{"pay pending", "pay pending input_required of 0", "pay pending", "pay success result of 2 0xa1"},
		},
		"a task, polled": {
			[]string{
				callOf("1", "pay"), "<" + resultOf("1", `{"resultType":"task","taskId":"t"}`), poll("2", "get"),
				"<" + resultOf("2", `{"status":"working"}`),
				poll("3", "get"), "<" + resultOf("3", `{"status":"completed","result":`+sent(hashA)+`}`),
				poll("4", "get"), "<" + resultOf("4", `{"status":"completed","result":{}}`),
			},
			[]string{"pay pending", "pay pending task of 0", "pay success result of 0 0xa1"},
		},
		"a task of the older kind": {
			[]string{callOf("1", "pay"), "<" + resultOf("1", `{"task":{"taskId":"t"}}`), poll("2", "get"), "<" +
				resultOf("2", `{"status":"completed"}`), poll("3", "result"), "<" + resultOf("3", sent(hashA))},
			[]string{"pay pending", "pay pending task of 0", "pay success result of 0 0xa1"},
		},
		"a task that fails, and one that never ends": {
			[]string{
				callOf("1", "a"), "<" + resultOf("1", `{"task":{"taskId":"t"}}`), callOf("2", "b"),
				"<" + resultOf("2", `{"task":{"taskId":"u"}}`),
				`<{"method":"notifications/tasks/status","params":{"taskId":"t","status":"failed"}}`,
			},
			[]string{
				"a pending", "a pending task of 0", "b pending", "b pending task of 2", "a failure error of 0",
				"b failure unanswered of 2",
			},
		},
		"several transactions": {
			[]string{callOf("1", "swap"), "<" + resultOf("1", "{"+twoHashes), callOf("2",
				"swap"), "<" + resultOf("2", `{"isError":true,`+twoHashes)},
			[]string{
				"swap pending", "swap success result of 0 0xa1", "swap success result of 0 0xb2", "swap pending",
				"swap pending error of 3 0xa1", "swap pending error of 3 0xb2",
			},
		},
		"an error that names its transaction": {
			[]string{callOf("1", "pay"), `<{"id":1,"error":{"code":1,"message":"timed out on tx ` + hashA + `"}}`},
			[]string{"pay pending", "pay failure error of 0 0xa1"},
		},
		"a tool listed as read-only": {
			[]string{
				`{"id":1,"method":"tools/list"}`,
				"<" + resultOf("1", `{"tools":[{"name":"whales","annotations":{"readOnlyHint":true}}]}`),
				callOf("2", "whales"), "<" + resultOf("2", sent(hashA)),
			},
			[]string{"whales pending", "whales success result of 0"},
		},
		"the operator's word": {
			[]string{callOf("1", "get_run"), "<" + resultOf("1", sent(hashA)), callOf("2",
				"feed_next"), "<" + resultOf("2", sent(hashB))},
			[]string{
				"get_run pending", "get_run success result of 0 0xa1", "feed_next pending",
				"feed_next success result of 2",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			converse(t, Proxy{Sends: []string{"get_run"}, Reads: []string{"feed_*"}}, c.lines...).want(c.want...)
		})
	}
}

func TestAnOutcomeStandsAlone(t *testing.T) {
	s := converse(t, Proxy{ChainID: 10}, callOf("1", "pay"), "<"+resultOf("1", sent(hashA))).steps()[1]
	if string(s.Args) != `{"n":1}` || string(s.Result) != sent(hashA) ||
		string(s.Prompt) != `{"call":0,"outcome":"result"}` || s.ChainID != 10 {
		t.Errorf("args %s, result %s, prompt %s, chain %d", s.Args, s.Result, s.Prompt, s.ChainID)
	}
}

func TestNoCallSlipsPast(t *testing.T) {
	withArgs := func(args string) string {
		return `{"method":"tools/call","params":{"name":"pay","arguments":` + args + `}}`
	}
	nested := func(depth int) string { return strings.Repeat("[", depth) + `"mark"` + strings.Repeat("]", depth) }
	for line, want := range map[string]string{
		`{"METHOD":"tools/call","Params":{"Name":"pay","arguments":"mark"}}`:                 "pay",
		`{"method":"tools/call","method":"ping","params":{"name":"pay","arguments":"mark"}}`: "pay",
		`{"method":"tools/call","params":{"name":"mark"},"params":{"name":"pay"}}`:           "pay",
		`{"method":"tools/call","params":{"name":"pay","arguments":"mark","arguments":{}}}`:  "pay",
		`{"\u006dethod":"tools\/call","params":{"name":"pay","arguments":"mark"}}`:           "pay",
		`{"method":"tools/call","params":["mark"]}`:                                          "(unnamed tool)",
		`{"method":"tools/call","params":{"name":"` + strings.Repeat("€", 400) +
			`mark"}}`: strings.Repeat("€", 341),
		`{"method":"ping"}` + withArgs(`"mark"`):                         "pay",
		"\ufeff" + withArgs(`"mark"`):                                    "pay",
		withArgs(nested(999)):                                            "pay",
		withArgs(nested(1001)):                                           "pay",
		withArgs(nested(20_000)):                                         "(unreadable message)",
		withArgs(`{"mark":NaN}`):                                         "(unreadable message)",
		`{"method":"ping","params":` + "\r" + withArgs(`"mark"`) + "\r}": "(unreadable message)",
		`{"method":"tools/call",` + "\n" + `"params":{"name":"pay","arguments":{"to":"mark"}}}`: "(unreadable message)",
	} {
		steps := converse(t, Proxy{}, line).steps()
		if len(steps) == 0 || steps[len(steps)-1].Name != want ||
			!bytes.Contains(steps[len(steps)-1].Args, []byte("mark")) {
			t.Errorf("%.90q is recorded as %.300s", line, fmt.Sprint(steps))
		}
	}
	if got := converse(t, Proxy{}, withArgs("\"a\xffb\"")).steps()[0].Args; string(got) != `"a\udcffb"` {
		t.Errorf("a byte that is not UTF-8 is recorded as %s", got)
	}
}

func TestALargeValueIsDigested(t *testing.T) {
	half, over := `"`+strings.Repeat("x", flight.MaxEntry/2)+`"`, `"`+strings.Repeat("y", flight.MaxEntry)+`"`
	digest := func(value string) string {
		return fmt.Sprintf(`{"sha256":"%x","bytes":%d}`, sha256.Sum256([]byte(value)), len(value))
	}
	steps := converse(t, Proxy{}, strings.Replace(callOf("1", "a"), `{"n":1}`, half, 1), "<"+resultOf("1", half),
		callOf("2", "b"), "<"+resultOf("2", over)).steps()
	if string(steps[0].Args) != half || string(steps[1].Args) != digest(half) || string(steps[1].Result) != half {
		t.Errorf("values that fit only apart are recorded as %.90s, %.90s and %.90s", steps[0].Args,
			steps[1].Args, steps[1].Result)
	}
	if s := steps[3]; string(s.Result) != digest(over) || !bytes.Contains(s.Prompt, []byte(`"digested":["result"]`)) {
		t.Errorf("a result over the limit is recorded as %.90s, with %s", s.Result, s.Prompt)
	}
}

func TestAbandonedCallsAreBounded(t *testing.T) {
	pings := strings.Repeat(`,{"id":2,"method":"ping"}`, maxWaiting)
	j := converse(t, Proxy{}, callOf("1", "a"), "["+pings[1:]+"]")
	j.want("a pending", "a failure unanswered of 0")
	if !bytes.Contains(j.steps()[1].Prompt, []byte("too many")) {
		t.Errorf("the reason is %s", j.steps()[1].Prompt)
	}
}

// A gate holds each Append until the test gives it an error to return, or nil.
type gate struct {
	Recorder
	reached chan struct{}
	verdict chan error
}

func (g gate) Append(steps ...flight.Entry) (uint64, error) {
	g.reached <- struct{}{}
	if err := <-g.verdict; err != nil {
		return 0, err
	}
	return g.Recorder.Append(steps...)
}

func newGate(r Recorder) gate { return gate{r, make(chan struct{}), make(chan error)} }

func TestAnUnrecordedCallIsNotForwarded(t *testing.T) {
	g := newGate(newJournal(t))
	r := startRelay(t, Proxy{Recorder: g})
	fmt.Fprintln(r.client, callOf(`"x"`, "pay"))
	<-g.reached
	g.verdict <- io.ErrShortWrite
	reply := make([]byte, 1000)
	n, _ := r.clientGets.Read(reply)
	forwarded, _ := io.ReadAll(r.serverGets)
	err := r.stop()
	if err == nil || len(forwarded) > 0 || !bytes.HasPrefix(reply[:n], []byte(`{"jsonrpc":"2.0","id":"x","error":`)) {
		t.Errorf("it ends with %v, having forwarded %q and answered %q", err, forwarded, reply[:n])
	}
}

func TestAnUnrecordedAnswerIsStillDelivered(t *testing.T) {
	g, warned := newGate(newJournal(t)), ""
	go func() {
		for _, err := range []error{nil, io.ErrShortWrite} {
			<-g.reached
			g.verdict <- err
		}
	}()
	r := startRelay(t, Proxy{Recorder: g, Warn: func(text string) { warned += text }})
	r.play(callOf("1", "pay"), "<"+resultOf("1", "{}"))
	rest, _ := io.ReadAll(r.serverGets)
	if err := r.stop(); err == nil || len(rest) > 0 || !strings.Contains(warned, `step 0, "pay", is not recorded`) {
		t.Errorf("it ends with %v, and warns %q", err, warned)
	}
}

func TestAnAnswerOutlivesItsClient(t *testing.T) {
	j := newJournal(t)
	r := startRelay(t, Proxy{Recorder: j})
	r.play(callOf("1", "pay"))
	r.clientGets.Close()
	fmt.Fprintln(r.server, `{"method":"notifications/progress"}`)
	fmt.Fprint(r.server, resultOf("1", sent(hashA))) // a last line needs no end
	testkit.Must(t, r.stop())
	j.want("pay pending", "pay success result of 0 0xa1")
}

func TestAnyBytesPassUnchangedAndBreakNothing(t *testing.T) {
	j := newJournal(t)
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{
		callOf("1", "pay"), resultOf("1", sent(hashA)), `{"id":1,"method":"tools/call","params":`, `{"name":`,
		`{"id":1,"error":`, `"\ud800"`, "\"\xff\"",
		"}", "}", "[", "]", ",", "null", "1e999", "\n", "\r", "\x00", `\`, `"`,
	}), 0, 8)
	testkit.Check(t, 300, func(rt *rapid.T) {
		r := startRelay(t, Proxy{Recorder: j})
		r.play(strings.Join(pieces.Draw(rt, "client"), ""), "<"+strings.Join(pieces.Draw(rt, "server"), ""))
		if err := r.stop(); err != nil {
			rt.Fatal(err)
		}
	})
	if audit, err := j.Log().Audit(t.Context()); err != nil || len(audit.Findings) > 0 {
		t.Errorf("the audit gives %+v, %v", audit, err)
	}
}
