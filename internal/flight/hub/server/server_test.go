package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/hub/hubtest"
	"github.com/reckon/reckon/internal/flight/hub/ledger"
	"github.com/reckon/reckon/internal/testkit"
)

type running struct {
	*testing.T
	ledger *ledger.Ledger
	url    string
}

func start(t *testing.T, db string, o Options) running {
	l, err := ledger.Open(t.Context(), db)
	testkit.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	o.Rate, o.Log = 200, func(text string) { t.Log(text) }
	var serving sync.WaitGroup
	serving.Go(func() { testkit.Must(t, errors.Join(New(l, o).Run(t.Context(), listener), l.Close())) })
	t.Cleanup(serving.Wait)
	return running{t, l, "http://" + listener.Addr().String()}
}

// ask posts a body, or with nil gets, and requires a status and some text in the reply.
func (h running) ask(path string, body any, status int, parts ...string) []byte {
	h.Helper()
	method, text := http.MethodGet, []byte(nil)
	if raw, ok := body.(string); ok {
		method, text = http.MethodPost, []byte(raw)
	} else if body != nil {
		method = http.MethodPost
		text, _ = json.Marshal(body)
	}
	if !strings.HasPrefix(path, "/") {
		path = hub.Prefix + "/" + path
	}
	request, err := http.NewRequest(method, h.url+path, bytes.NewReader(text))
	testkit.Must(h, err)
	response, err := http.DefaultClient.Do(request)
	testkit.Must(h, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	testkit.Must(h, err)
	for _, part := range append(parts, "") {
		if response.StatusCode != status || !bytes.Contains(reply, []byte(part)) {
			h.Fatalf("%s %s gives %d %s, want %d and %q", method, path, response.StatusCode, reply, status, part)
		}
	}
	return reply
}

func (h running) agent(address common.Address) (a hub.Agent) {
	testkit.Must(h, json.Unmarshal(h.ask(hub.AgentPath(address), nil, 200), &a))
	return a
}

func TestNobodyWithoutTheKeyCanFrameAnAgent(t *testing.T) {
	hubtest.OnEach(t, func(t *testing.T, db string) {
		h, agent, stranger := start(t, db, Options{}), stage.NewWallet("agent"), stage.NewWallet("stranger")
		log := hubtest.Log(t, agent, flight.Entry{Clear: flight.Clear{Name: "a"}}, flight.Entry{
			Clear: flight.Clear{Name: "b"}, Args: []byte("1"), Result: []byte("2"), Prompt: []byte(`"private"`),
		})
		batches, err := log.Batches()
		testkit.Must(t, err)
		h.ask("roots", batches[0], 201, `"new":true`)
		h.ask("roots", batches[0], 200, `"new":false`)

		edited, flipped := batches[0], batches[0]
		edited.Root[0]++
		flipped.Signature = append(bytes.Clone(flipped.Signature[:64]), 55-flipped.Signature[64])
		for _, forged := range []flight.Batch{
			edited, flipped, hubtest.Sign(stranger, edited.Header), hubtest.Sign(stranger, hubtest.Header(agent, 90)),
		} {
			h.ask("roots", map[string]any{"batches": []flight.Batch{batches[1], forged}}, 403, "nothing was stored")
		}
		if a := h.agent(agent.Address); a.Counts != (hub.Counts{Batches: 1}) {
			t.Fatalf("forgeries left %+v", a)
		}

		disclose := func(fields ...flight.Field) *flight.Disclosure {
			d, err := log.Disclose(1, fields...)
			testkit.Must(t, err)
			return d
		}
		lie := disclose(flight.Args)
		lie.Step.Status = flight.Failure
		h.ask("proofs", lie, 403, "fails its inclusion check")
		// An anchor that agrees with itself, and would fail at the chain.
		planted, id := disclose(flight.Args), batches[1].ID()
		planted.Anchor = &flight.AnchorProof{
			Attestation: flight.Epoch{
				Root: flight.NewEpochTree([]common.Hash{id}).Root(), Size: 1, ChainID: 1,
			}.Attestation(stranger.Address, 1),
		}
		h.ask("proofs", planted, 201, `"opened":["args"]`)
		h.ask("proofs", disclose(flight.Result), 201, `"opened":["args","result"]`)
		h.ask("proofs", disclose(), 200, `"opened":["args","result"]`)
		text := h.ask(hub.ProofPath(id, 1), nil, 200)
		served, err := flight.ParseProof(text)
		testkit.Must(t, err)
		if d := served.(*flight.Disclosure); d.Anchor != nil || len(d.Opened) != 2 || !flight.Verify(d).Valid ||
			bytes.Contains(text, []byte("private")) {
			t.Errorf("it serves %s", text)
		}
		a := h.agent(agent.Address)
		if a.Counts != (hub.Counts{Batches: 2, Proofs: 1}) ||
			a.Verdicts != (hub.Verdicts{Unchecked: 1, Coverage: 0.5}) {
			t.Errorf("the agent's page is %+v", a)
		}

		// Only the key can.
		h.ask("roots", hubtest.Sign(agent, edited.Header), 201, `"equivocations":1`)
		h.ask("roots", hubtest.Sign(agent, edited.Header), 200, `"equivocations":1`)
		e := h.agent(agent.Address).Equivocations
		if len(e) != 1 || len(e[0].Batches) != 2 || !flight.Verify(e[0]).Valid {
			t.Errorf("the equivocations are %+v", e)
		}
	})
}

func TestBadRequestsAreExplained(t *testing.T) {
	hubtest.OnEach(t, func(t *testing.T, db string) {
		h, agent := start(t, db, Options{NotAnchoring: "no key"}), stage.NewWallet("agent")
		page := hub.AgentPath(agent.Address)
		h.ask("agents", nil, 200, `"agents":[]`)
		h.ask("/healthz", nil, 200, `"anchoring":false`, "not anchoring: no key")
		h.ask(page, nil, 404, "no batch of 0x")
		h.ask("roots", hubtest.Batch(agent, 1<<40), 201, `"missing":1099511627776`)
		h.ask(page, nil, 200, `"gaps":[{"first":0,"last":1099511627775}]`, `"equivocations":[]`, `"next":{}`)
		for body, want := range map[string]string{
			"": "not one JSON object", "[]": "not one JSON object", "{}": "either one batch",
			`{"index":-1}`:                `\"/index\" has the wrong form`,
			`{"batches":[],"batches":[]}`: "each member once", `{"batches":[{"agent":"\u001b[2J"}]}`: "wrong form",
		} {
			h.ask("roots", body, 400, want)
			h.ask("proofs", body, 400, "not a disclosure")
		}
		h.ask("roots", `{"batches":[null]}`, 403, "not a signature scheme")
		h.ask("roots", `{"version":1,"batches":[]}`, 200, `"batches":[]`)
		h.ask("roots", `{"batches":[`+strings.Repeat("{},", hub.MaxPosted)+`{}]}`, 413, "at most 256")
		h.ask("proofs", strings.Repeat(" ", hub.MaxBody+1), 413, "at most 1 MiB")
		h.ask("roots", nil, 405, "takes POST")
		h.ask("nothing", nil, 404, "no such route")
		h.ask("/verify", nil, 404, "make build")
		h.ask(hub.ProofPath(common.Hash{}, 1), nil, 404, "not been published")
		for _, path := range []string{
			"agents/0x12", "agents?limit=0", "anchors?limit=501", "agents?after=1'--", "anchors?after=-1",
			page + "?after=1", page + "/batches?after=1-x", "proofs/1/1",
		} {
			h.ask(path, nil, 400, `"error"`)
		}

		testkit.Must(t, h.ledger.Close())
		h.ask("roots", hubtest.Batch(agent, 0), 503, "try again later")
		h.ask("/healthz", nil, 503)
	})
}

func TestAnAgentsRateIsSpentOnlyByWhatIsNew(t *testing.T) {
	h, agent := start(t, hubtest.Databases["sqlite"](t), Options{}), stage.NewWallet("agent")
	run := func(from uint64) map[string]any {
		var batches []flight.Batch
		for i := range uint64(hub.MaxPosted) {
			batches = append(batches, hubtest.Batch(agent, from+i))
		}
		return map[string]any{"batches": batches}
	}
	first := run(0)
	h.ask("roots", first, 201)
	for range minBurst / hub.MaxPosted {
		h.ask("roots", first, 200)
	}
	for from := uint64(hub.MaxPosted); from < minBurst; from += hub.MaxPosted {
		h.ask("roots", run(from), 201)
	}
}

func TestLimits(t *testing.T) {
	l, now, agent := newLimits(10), time.Now(), common.Address{1}
	from := func(remote string) netip.Addr {
		r := httptest.NewRequest("GET", "/", nil)
		r.RemoteAddr = remote
		return caller(r)
	}
	for _, who := range []any{from("[2001:db8::1]:1"), from("192.0.2.1:1"), from("[::1]:1"), agent} {
		l.charge(who, minBurst, now)
		l.charge(who, 100, now)
	}
	for who, want := range map[any]string{
		from("[2001:db8::2]:2"):      "11s one address may send 10 requests",
		from("[::ffff:192.0.2.1]:2"): "11s one address", agent: "6s 0x0100",
		from("[2001:db8:1::1]:1"): "", from("192.0.2.2:1"): "", from("[::1]:2"): "",
	} {
		var got string
		if r, ok := errors.AsType[*hub.Refusal](l.admit(who, now)); ok && r.Status == 429 {
			got = fmt.Sprint(r.RetryAfter, " ", r.Message)
		}
		if !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("%v is told %q, want %q", who, got, want)
		}
	}
	if err := l.admit(agent, now.Add(time.Hour)); err != nil || len(l.buckets) != 1 {
		t.Errorf("an hour later: %v, with %d buckets kept", err, len(l.buckets))
	}
}

type judgeFunc func() (*flight.Judgement, error)

func (f judgeFunc) CheckClaim(context.Context, common.Address, flight.Clear, []byte) (*flight.Judgement, error) {
	return f()
}

func TestAnUndecidedStepIsJudgedAgain(t *testing.T) {
	answers := make(chan *flight.Judgement, 3)
	answers <- nil
	answers <- &flight.Judgement{Verdict: flight.Unverifiable, Reason: "in the mempool"}
	h := start(t, hubtest.Databases["sqlite"](t), Options{Claims: judgeFunc(func() (*flight.Judgement, error) {
		select {
		case j := <-answers:
			if j != nil {
				return j, nil
			}
		default:
		}
		return nil, errors.New("node.internal is down")
	})})
	log := hubtest.Log(t, stage.NewWallet("agent"),
		flight.Entry{Clear: flight.Clear{Name: "pay", TxHash: common.Hash{1}}, Claim: []byte("{}")})
	d, err := log.Disclose(0, flight.Claim)
	testkit.Must(t, err)
	h.ask("proofs", d, 201)
	testkit.Eventually(t, "the outage is admitted",
		func() bool { return bytes.Contains(h.ask("/healthz", nil, 200), []byte("is failing")) })
	if bytes.Contains(append(h.ask("/healthz", nil, 200), h.ask(hub.AgentPath(log.Agent()), nil, 200)...),
		[]byte("node.internal")) {
		t.Error("the endpoint's name is public")
	}
	testkit.Eventually(t, "it is pending", func() bool { return h.agent(log.Agent()).Verdicts.Unverifiable == 1 })
	answers <- &flight.Judgement{Verdict: flight.Confirmed}
	testkit.Eventually(t, "it is confirmed", func() bool { return h.agent(log.Agent()).Verdicts.Confirmed == 1 })
}

func TestAnAbsenceIsNeverFinal(t *testing.T) {
	d, err := hubtest.Log(t, stage.NewWallet("agent"),
		flight.Entry{Clear: flight.Clear{Name: "pay", TxHash: common.Hash{1}}}).Disclose(0)
	testkit.Must(t, err)
	now, week := time.Now(), 7*24*time.Hour
	c := ledger.Case{Disclosure: d, Published: now.Add(-week), Verdict: flight.Contradicted}
	absent := judgeAgain(c, &flight.Judgement{Verdict: flight.Contradicted}, now)
	found := judgeAgain(c, &flight.Judgement{Verdict: flight.Contradicted, Actual: "another sum"}, now)
	if !absent.Equal(now.Add(week)) || !found.IsZero() {
		t.Errorf("after a week, an absence is judged again at %v, and a wrong sum at %v", absent, found)
	}
}
