package hub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/flight/hub/hubtest"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

type lie = func(path, reply string) string

// replacing changes the replies whose path ends in a way.
func replacing(ending, pattern, with string) lie {
	return func(path, reply string) string {
		if !strings.HasSuffix(path, ending) {
			return reply
		}
		return regexp.MustCompile(pattern).ReplaceAllString(reply, with)
	}
}

// backdating moves each anchor an hour back, and derives its id anew, so that only the chain can tell.
func backdating(ending string) lie {
	attestation := regexp.MustCompile(`"root":"\w+","size":\d+,"chainId":\d+,"attester":"\w+","time":\d+,"uid":"\w+"`)
	return func(path, reply string) string {
		if !strings.HasSuffix(path, ending) {
			return reply
		}
		return attestation.ReplaceAllStringFunc(reply, func(members string) string {
			var a flight.Attestation
			_ = json.Unmarshal([]byte("{"+members+"}"), &a) // the pattern makes it one
			text, _ := json.Marshal(a.Attestation(a.Attester, a.Time-3600))
			return strings.Trim(string(text), "{}")
		})
	}
}

func accusing(fault flight.Fault, batches ...flight.Batch) lie {
	text, _ := json.Marshal(flight.Evidence{
		Format: "reckon-flight-evidence", Version: 1, Fault: fault, Batches: batches,
	})
	return replacing("/equivocations", `\[\]`, "["+string(text)+"]")
}

func TestAHubThatLiesIsCaught(t *testing.T) {
	t.Parallel()
	s := hubStory(t, harness.OwnNotary(t), hubtest.Databases["sqlite"](t))
	r, stranger, address := newRelay(t, s.URL), harness.NewOperator(t), s.agent.Address.Hex()
	honestProof := s.Get(t,
		fmt.Sprintf("/v1/flight/proofs/%s/1", s.HubProcess.Agent(t, s.agent.Address).Batches[0].BatchID))
	flags := append([]string{"--hub", r.url}, s.online...)
	caught := func(name string, tell lie, about, text string, args ...string) {
		r.locked(func() { r.rewrite = tell })
		var page harness.AgentPage
		stranger.Decode(&page, 1, slices.Concat([]string{"hub", "check"}, args, flags)...)
		if !slices.ContainsFunc(page.Lies,
			func(l struct{ About, Text string }) bool { return l.About == about && strings.Contains(l.Text, text) }) {
			t.Errorf("%s: found %+v, want a false %s: %s", name, page.Lies, about, text)
		}
	}
	whitewash, forger := replacing("/proofs", `"contradicted"`, `"confirmed"`), stage.NewWallet("forger")
	for name, c := range map[string]struct {
		tell        lie
		about, text string
	}{
		"a whitewash": {whitewash, "verdict", "calls step 2 confirmed, and it is contradicted"},
		"a slander": {replacing("/proofs", `"confirmed"`,
			`"contradicted"`), "verdict", "calls step 1 contradicted, and it is confirmed"},
		"a thought confirmed": {
			replacing("/proofs", `"unverifiable"`, `"confirmed"`), "verdict", "calls step 0 confirmed",
		},
		"a sealed slander": {func(path, reply string) string {
			slander := replacing("/proofs", `"opened":\["claim"\],"verdict":"confirmed"`,
				`"opened":[],"verdict":"contradicted"`)
			return replacing("/1", `"opened":\{"claim":\{"salt":"\w+","json":"(\\.|[^"])*"\}\}`, `"opened":{}`)(path,
				slander(path, reply))
		}, "verdict", "calls step 1 contradicted, and it is unverifiable: the claim stays hidden"},
		"a field not opened": {replacing("/proofs", `"opened":\["claim"\],"verdict":"confirmed"`,
			`"opened":["claim","prompt"],"verdict":"confirmed"`), "proof", "describes step 1 otherwise"},
		"a better summary": {replacing(strings.ToLower(address), `"contradicted":1`,
			`"contradicted":0`), "count", "1 confirmed and 0 contradicted"},
		"more coverage": {
			replacing(strings.ToLower(address), `"coverage":0.75`, `"coverage":1`), "count", "100.0% of the steps",
		},
		"an edited claim":      {replacing("/2", `\\"70\\"`, `\"7\"`), "proof", "step 2 fails the opening check"},
		"another step's proof": {replacing("/2", `(?s).+`, honestProof), "proof", "that of another step"},
		"no proof at all":      {replacing("/2", `(?s).+`, "\x1b[2J"), "proof", "serves something else"},
		"a renamed step":       {replacing("/proofs", "inflated", "honest"), "proof", "describes step 2 otherwise"},
		"a backdated proof":    {backdating("/1"), "anchor", "proof of step 1 is false"},
		"backdated batches":    {backdating("/batches"), "anchor", "the trusted EAS contract on dev does not have"},
		"a wrong path": {
			replacing("/batches", `"anchor":\{"index":0`, `"anchor":{"index":1`), "anchor", "batch 0 is anchored, but",
		},
		"an edited batch": {
			replacing("/batches", `"lastSeq":3`, `"lastSeq":2`), "batch", "batch 1 that the agent did not sign",
		},
		"a hidden batch": {replacing("/batches", `\[\{"batchId".*?\}\},`, "["), "gap", "no signed batch 0"},
		"a forged conflict": {accusing(flight.Equivocation, hubtest.Sign(forger, hubtest.Header(s.agent, 0)),
			hubtest.Batch(s.agent, 0)), "equivocation", "accuses"},
		"another's conflict": {accusing(flight.Equivocation, hubtest.Competing(forger, 0, 1),
			hubtest.Batch(forger, 0)), "equivocation", "accuses"},
		"a gap as a conflict": {accusing(flight.Gap, hubtest.Batch(s.agent, 5)), "equivocation", "accuses"},
	} {
		caught(name, c.tell, c.about, c.text, address)
	}
	caught("a backdated list", backdating("/anchors"), "anchor", "does not have that one")
	caught("a later block", replacing("/anchors", `"block":`, `"block":9`), "anchor", "existed by block")

	r.locked(func() {
		r.rewrite = func(path, reply string) string { return backdating("/batches")(path, whitewash(path, reply)) }
	})
	term := stranger.Console(120, 40, flags...)
	term.Await("Flight hub", "[Agents 2]")
	term.Press("/" + address[:8] + "\r")
	term.Await("false statements", "hub says confirmed", "0 of 2 batches found on chain")
	term.Press("n\r")
	term.Await("the chain contradicts the step")
	term.Quit()

	twin := harness.Recorder(t, s.agent)
	twin.Piping(`{"name":"b"}`).Exits(0, "flight", "record", "--seal-after", "1", "--hub", s.URL)
	caught("a hidden conflict", replacing("/equivocations", `(?s)\[.*\]`, "[]"), "equivocation",
		"does not say so", address)
	r.locked(func() { r.rewrite = nil })
	var page harness.AgentPage
	stranger.Decode(&page, 1, append([]string{"hub", "check", address}, flags...)...)
	if len(page.Lies) > 0 || len(page.Equivocations) != 1 || page.Batches[0].BatchID == (common.Hash{}) {
		t.Errorf("an honest hub with a conflict: %+v", page)
	}
	testkit.Must(t, s.Process.Kill())
	harness.WantText(t, stranger.Exits(3, "--hub", s.URL), "cannot reach the hub")
}

func TestAHubThatLookedTooEarlyIsNoLiar(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	agent, call, at := w.Wallet("agent"), stage.Transfer(w.Token, w.Stranger, 5), w.Clock
	tx := w.Tx(agent, call, 1)
	for range 20 {
		w.Must(w.Wallet("other"), call)
		w.Clock = w.Clock.Add(time.Minute)
	}
	h, o := harness.NewOperator(t).Hub("--rpc", w.Node.URL()), harness.Recorder(t, agent)
	o.Piping(harness.Steps(t, map[string]any{
		"name": "pay", "time": at, "chainId": w.ChainID, "claim": call.Claim(), "txHash": tx.Hash(),
	})).Exits(0, "flight", "record", "--seal-after", "1")
	o.Exits(0, "flight", "disclose", "0", "claim", "--hub", h.URL)
	testkit.Eventually(t, "it finds no transaction",
		func() bool { return h.Agent(t, agent.Address).Verdicts.Contradicted == 1 })

	// The hub may look again at any moment, so the check is given what it has said so far.
	r, said := newRelay(t, h.URL), map[string]string{}
	for _, path := range []string{"", "/proofs"} {
		path = "/v1/flight/agents/" + strings.ToLower(agent.Address.Hex()) + path
		said[path] = h.Get(t, path)
	}
	r.locked(func() { r.rewrite = func(path, reply string) string { return cmp.Or(said[path], reply) } })
	w.Mine(tx)
	harness.WantText(t, harness.NewOperator(t).Exits(0, "hub", "check", agent.Address.Hex(), "--hub", r.url, "--rpc",
		w.Node.URL(), "--json"), `"lies":[]`, "may have looked before the transaction was mined")
	testkit.Eventually(t, "it corrects itself",
		func() bool { return h.Agent(t, agent.Address).Verdicts.Confirmed == 1 })
}
