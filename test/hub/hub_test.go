package hub

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/flight/hub/hubtest"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// A relay stands before a hub. It keeps what is sent, and may change replies.
type relay struct {
	url string

	mu sync.Mutex
	// upstream is empty during an outage.
	upstream string
	sent     bytes.Buffer
	refused  int
	rewrite  func(path, reply string) string
}

func newRelay(t testing.TB, upstream string) *relay {
	r := &relay{upstream: upstream}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *relay) locked(use func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	use()
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	body, _ := io.ReadAll(request.Body)
	r.sent.Write(body)
	forward, _ := http.NewRequest(request.Method, r.upstream+request.URL.RequestURI(), bytes.NewReader(body))
	response, err := http.DefaultClient.Do(forward)
	if err != nil {
		r.refused++
		http.Error(w, "bad gateway", http.StatusBadGateway)
		return
	}
	defer response.Body.Close()
	body, _ = io.ReadAll(response.Body)
	if r.rewrite != nil {
		body = []byte(r.rewrite(request.URL.Path, string(body)))
	}
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(body) // the client says so if it is lost
}

// A hubScene is a hub that has anchored two agents and judged the first one's steps: 0 a
// thought, 1 an honest payment, 2 an inflated one.
type hubScene struct {
	harness.HubProcess
	agent  stage.Wallet
	owner  harness.Operator
	online []string
}

func hubStory(t *testing.T, w harness.Notarised, db string) hubScene {
	agent, other, payer := w.Wallet("agent"), stage.NewWallet("other"), w.Wallet("hub")
	o := harness.Recorder(t, agent)
	host := harness.NewOperator(t)
	stranger := harness.NewOperator(t)
	online := []string{"--rpc", w.Node.URL(), "--eas", w.EAS.Hex()}
	pay := func(name string, claimed, sent uint64) map[string]any {
		return map[string]any{
			"name": name, "time": w.Clock, "chainId": w.ChainID, "prompt": "a secret",
			"claim":  stage.Transfer(w.Token, w.Stranger, claimed).Claim(),
			"txHash": w.Must(agent, stage.Transfer(w.Token, w.Stranger, sent)),
		}
	}
	h := host.Hub("--db", db)
	harness.WantText(t, h.Get(t, "/healthz"), `"anchoring":false`, "not anchoring: the hub has no key and no endpoint")
	o.Piping(harness.Steps(t, map[string]any{"name": "think"}, pay("honest", 5, 5), pay("inflated", 70, 7),
		pay("kept", 1, 1))).Exits(0, "flight", "record", "--seal-after", "2", "--hub", h.URL)
	harness.Recorder(t, other).Piping(`{"name":"a"}`).Exits(0, "flight", "record", "--seal-after", "1", "--hub", h.URL)
	o.With("RECKON_HUB="+h.URL).Exits(0, "flight", "disclose", "3", "prompt")
	if h.Agent(t, agent.Address).Verdicts.Coverage != 0 {
		t.Error("a hub in the environment publishes")
	}
	for _, seq := range []string{"0", "1", "2"} {
		harness.WantText(t, o.Exits(0, "flight", "disclose", seq, "claim", "--hub", h.URL),
			"published, with claim disclosed", "/v1/flight/proofs/0x")
	}
	testkit.Must(t, h.Process.Signal(os.Interrupt))
	testkit.Must(t, h.Wait())

	// Given a key and an endpoint, it anchors and judges what it had collected.
	h = host.With(harness.KeyVariable("RECKON_ANCHOR_KEY", payer),
		"RECKON_HUB_DB="+db).Hub(append(online, "--epoch", "200ms")...)
	testkit.Eventually(t, "all is anchored and judged", func() bool {
		w.MinePending(payer.Address)
		return h.Settled(t) && h.Agent(t, agent.Address).Verdicts.Unchecked == 0
	})
	page := h.Agent(t, agent.Address)
	if v := page.Verdicts; len(page.Batches) != 2 || v.Confirmed != 1 || v.Contradicted != 1 || v.Unverifiable != 1 ||
		v.Coverage != 0.75 {
		t.Fatalf("the agent's page is %+v", page)
	}
	if page.Batches[1].Anchor.UID != h.Agent(t, other.Address).Batches[0].Anchor.UID || w.Nonce(payer.Address) != 2 {
		t.Errorf("two agents took %d transactions, for a schema and one epoch", w.Nonce(payer.Address))
	}
	var v harness.Verification
	stranger.Piping(h.Get(t, fmt.Sprintf("/v1/flight/proofs/%s/1", page.Batches[0].BatchID))).Decode(&v,
		0, append([]string{"flight", "verify", "-"}, online...)...)
	if v.Outcomes() != "holds holds holds holds holds holds" {
		t.Errorf("the published proof: %+v", v)
	}
	check := append([]string{"hub", "check", "--hub", h.URL}, online...)
	harness.WantText(t, stranger.Exits(0, check...), "● nothing false found", "1 contradicted", "3 batches")
	harness.WantText(t, stranger.Exits(0, append(check, other.Address.Hex())...), "● every batch is anchored")
	harness.WantText(t, stranger.Exits(1, append(check, agent.Address.Hex())...), "● nothing false found",
		"50.0% confirmed (1 of 2), with 75.0% of 4 steps published")
	harness.WantText(t, stranger.Exits(3, append(check, payer.Address.Hex())...), "no batch of")
	harness.WantText(t, harness.NewOperator(t).Exits(3, "hub", "check", agent.Address.Hex(), "--hub", h.URL, "--rpc",
		harness.ClosedPort(t), "--eas", w.EAS.Hex()), "not all could be checked", "○ unchecked")
	return hubScene{h, agent, o, online}
}

func TestHub(t *testing.T) {
	t.Parallel()
	hubtest.OnEach(t, func(t *testing.T, db string) { hubStory(t, harness.OwnNotary(t), db) })
}

func TestARecorderPostsOnlyHeadersAndCatchesUp(t *testing.T) {
	t.Parallel()
	agent := stage.NewWallet("agent")
	h, o := harness.NewOperator(t).Hub(), harness.Recorder(t, agent)
	r := newRelay(t, h.URL)
	cmd, stderr := o.Command("flight", "record", "--seal-after", "1", "--hub", r.url), &bytes.Buffer{}
	stdin, err := cmd.StdinPipe()
	cmd.Stderr = stderr
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	record := func() { fmt.Fprintln(stdin, `{"name":"a secret name","args":"a secret"}`) }
	holds := func(n int) {
		t.Helper()
		testkit.Eventually(t, fmt.Sprint("the hub has ", n),
			func() bool { p := h.Agent(t, agent.Address); return len(p.Batches) == n && len(p.Gaps) == 0 })
	}
	record()
	holds(1)
	r.locked(func() { r.upstream = "" })
	record()
	record()
	testkit.Eventually(t, "it has tried twice",
		func() (tried bool) { r.locked(func() { tried = r.refused > 1 }); return tried })
	harness.WantText(t, o.Exits(3, "flight", "flush", "--hub", r.url), "answers HTTP 502", "the next flush posts")
	harness.WantText(t, o.Exits(3, "flight", "disclose", "0", "--hub", r.url), "reckon-flight-disclosure",
		"may not be published")
	r.locked(func() { r.upstream = h.URL })
	holds(3)

	// A hub that has lost everything, with no outage to show for it.
	h = harness.NewOperator(t).Hub()
	r.locked(func() { r.upstream = h.URL })
	record()
	holds(4)
	testkit.Must(t, stdin.Close())
	testkit.Must(t, cmd.Wait())
	harness.WantText(t, stderr.String(), "recording goes on", "is caught up")
	if strings.Contains(r.sent.String(), "secret") {
		t.Errorf("it sent %s", &r.sent)
	}

	o.Piping(`{"name":"a"}`).Exits(0, "flight", "record")
	harness.WantText(t, o.Exits(0, "flight", "flush", "--hub", h.URL), "sealed batch 4", "1 batch new to it")
	harness.WantText(t, o.Exits(0, "flight", "flush", "--hub", h.URL+"/", "--json"), `"posted":0`)
	harness.WantText(t, o.Exits(3, "flight", "flush", "--hub", h.URL+"/wrong"), "check its URL")
	harness.WantText(t, o.Exits(2, "flight", "flush", "--hub", "hub.test"), "starting with http://")
	out := o.Exits(3, "flight", "flush", "--hub", strings.Replace(harness.ClosedPort(t), "//", "//user:sesame@", 1))
	if strings.Contains(out, "sesame") {
		t.Errorf("the password is shown: %s", out)
	}

	// The same key on a second machine.
	twin := harness.Recorder(t, agent)
	twin.Piping(`{"name":"b"}`).Exits(0, "flight", "record")
	harness.WantText(t, twin.Exits(0, "flight", "flush", "--hub", h.URL),
		"batches of this key that conflict", "an old copy")
	harness.WantText(t, twin.Piping(string(h.Agent(t, agent.Address).Equivocations[0])).Exits(0, "flight", "verify",
		"-"), "two different batches are signed as number 0")
	harness.WantText(t, twin.Exits(1, "hub", "check", agent.Address.Hex(), "--hub", h.URL), "▲ 1 conflict",
		"nothing false found")
}

func TestAHubAnchorsAgainAfterAReorg(t *testing.T) {
	t.Parallel()
	w, node := testkit.World(t, 1337)
	eas, payer, agent := w.NewNotary(), w.Wallet("hub"), stage.NewWallet("agent")
	online := []string{"--rpc", w.Node.URL(), "--eas", eas.Hex()}
	h := harness.NewOperator(t).With(harness.KeyVariable("RECKON_ANCHOR_KEY", payer)).Hub(append(online,
		"--epoch", "200ms")...)
	o := harness.Recorder(t, agent)
	o.Piping(`{"name":"a"}`).Exits(0, "flight", "record", "--seal-after", "1", "--hub", h.URL)
	anchoredOtherThan := func(old common.Hash) common.Hash {
		testkit.Eventually(t, "it is anchored", func() bool {
			if pending := node.Pending(payer.Address); len(pending) > 0 {
				w.Mine(pending...)
			}
			a := h.Agent(t, agent.Address).Batches[0].Anchor
			return a != nil && a.UID != old
		})
		return h.Agent(t, agent.Address).Batches[0].Anchor.UID
	}
	first := anchoredOtherThan(common.Hash{})
	node.Fork(1)
	w.Mine()
	second := anchoredOtherThan(first)

	// This time the next epoch is already on its way, and lands on top.
	o.Piping(`{"name":"b"}`).Exits(0, "flight", "record", "--seal-after", "1", "--hub", h.URL)
	testkit.Eventually(t, "the next epoch is sent", func() bool { return len(node.Pending(payer.Address)) > 0 })
	node.Fork(1)
	w.Mine()
	anchoredOtherThan(second)
	testkit.Eventually(t, "both are anchored",
		func() bool { w.Mine(node.Pending(payer.Address)...); return h.Settled(t) })
	if w.Nonce(payer.Address) != 3 {
		t.Errorf("%d transactions were mined, for a schema and two epochs", w.Nonce(payer.Address))
	}
	harness.WantText(t, o.Exits(0, append([]string{"hub", "check", agent.Address.Hex(), "--hub", h.URL}, online...)...),
		"● every batch is anchored")
}
