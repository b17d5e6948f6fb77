//go:build interop

package flight

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/text/encoding/unicode"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

const (
	hostileName   = "<img src=x onerror=alert(1)>\u202epay\x1b[2J"
	hostileResult = "</pre><script>alert(1)</script><a href=//x>\u2066a\u200bb\x00 U+0041"

	offlineHeadline, offlineOutcomes = "The anchor has not been read yet", "holds holds holds holds skipped skipped"
	allHold                          = "holds holds holds holds holds holds"
)

// A dispute is a log that is anchored at EAS's own contract on a Base Sepolia, with proofs of its steps.
type dispute struct {
	html, endpoint string
	// elsewhere is the endpoint of another chain, which one step paid on.
	elsewhere         string
	otherEAS, wallet  common.Address
	files             harness.Operator
	honest, inflated  string
	hostile, byWallet string
	crossChain        string
	reverted          string
	unanchored        string
	evidence          string
}

func newDispute(t *testing.T) dispute {
	d := dispute{files: harness.NewOperator(t)}
	d.html = filepath.Join(d.files.Home, "verify.html")
	builder := exec.Command("go", "run", "./internal/flight/page/build", d.html)
	builder.Dir = testkit.Root()
	if out, err := builder.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	w := harness.StartAnvilAs(t, 84532, time.Now().Add(-2*time.Hour))
	registry := w.Deploy(stage.Deployer,
		harness.Artifact(t, harness.EasArtifacts+"SchemaRegistry.sol/SchemaRegistry.json"), "()")
	d.otherEAS = w.Deploy(stage.Deployer, harness.Artifact(t, harness.EasArtifacts+"EAS.sol/EAS.json"),
		"(address)", registry)
	w.Node.(harness.Anvil).Place(w.Stage, common.HexToAddress("0x4200000000000000000000000000000000000021"), d.otherEAS)
	other, _ := testkit.World(t, 1337)
	d.endpoint, d.elsewhere = w.Node.URL(), openToPages(t, other.Node.URL(), nil)

	agent, wallet := w.Wallet("agent"), w.Wallet("wallet")
	d.wallet = wallet.Address
	pay := func(on *stage.World, from stage.Wallet, claimed, sent uint64) map[string]any {
		return map[string]any{
			"name": "pay invoice 41", "time": on.Clock, "chainId": on.ChainID, "prompt": "a secret",
			"claim":  stage.Transfer(on.Token, on.Stranger, claimed).Claim(),
			"txHash": on.Send(stage.Relayer, on.Sponsored(from, stage.Transfer(on.Token, on.Stranger, sent))),
		}
	}
	o := harness.Recorder(t, agent).With("RECKON_RPC=" + d.endpoint)
	seal := func(o harness.Operator, list ...map[string]any) {
		o.Piping(harness.Steps(t, list...)).Exits(0, "flight", "record")
		o.Exits(0, "flight", "flush")
	}
	disclose := func(o harness.Operator, name string, args ...string) string {
		proof, stderr, code := o.Run(append([]string{"flight", "disclose"}, args...)...)
		if code != 0 {
			t.Fatal(stderr)
		}
		return d.files.File(name+".json", proof)
	}
	seal(o, pay(w, agent, 250_000, 250_000), pay(w, agent, 700_000, 70_000), pay(w, wallet, 9, 9))
	d.unanchored = disclose(o, "unanchored", "0", "claim")
	seal(o, pay(other, other.Wallet("agent"), 3, 3), map[string]any{
		"name": hostileName, "result": hostileResult, "args": map[string]any{"long": strings.Repeat("w", 400)},
	},
		pay(w, agent, 2*stage.Holdings, 2*stage.Holdings))
	if out, code := whileMining(o, func() { w.Mine() }, "flight", "anchor"); code != 0 {
		t.Fatal(out)
	}
	d.honest, d.inflated, d.byWallet = disclose(o, "honest", "0", "claim"), disclose(o, "inflated", "1",
		"claim"), disclose(o, "wallet", "2", "claim")
	d.crossChain, d.hostile = disclose(o, "cross-chain", "3", "claim"), disclose(o, "hostile", "4", "args", "result")
	d.reverted = disclose(o, "reverted", "5", "claim")

	cheat := harness.Recorder(t, agent)
	seal(cheat, map[string]any{"name": "another story"})
	var audit struct{ Findings []struct{ Evidence string } }
	o.Decode(&audit, 1, "flight", "audit", disclose(cheat, "cheat", "0"), "--evidence", d.files.Home)
	d.evidence = audit.Findings[0].Evidence
	return d
}

func (d dispute) read(path string) string {
	text, err := os.ReadFile(path)
	testkit.Must(d.files.T, err)
	return string(text)
}

func TestInteropPage(t *testing.T) {
	t.Parallel()
	d, v := newDispute(t), newVisitor(t)
	for _, story := range []struct {
		name string
		run  func(dispute, visitor)
	}{
		{"verdicts", dispute.verdicts}, {"files", dispute.oddFiles}, {"tampering", dispute.tampering},
		{"hostile", dispute.hostileText},
		{"endpoints", dispute.endpoints}, {"stale", dispute.staleAnswers}, {"mistakes", dispute.mistakes},
		{"links", dispute.links}, {"hub", dispute.atAHub},
	} {
		t.Run(story.name, func(t *testing.T) {
			d.files.T, v.t = t, t
			v.do("look", 1100, "light")
			v.do("requests")
			v.do("open", "file://"+d.html)
			v.requestedOnly("file://" + d.html)
			story.run(d, v)
			var faults []string
			v.get(&faults, "faults")
			if len(faults) > 0 {
				t.Errorf("the browser reports %q", faults)
			}
		})
	}
}

func (d dispute) verdicts(v visitor) {
	v.sees("", "")
	v.do("choose", d.honest)
	s := v.sees(offlineHeadline, offlineOutcomes)
	harness.WantText(v.t, s.Text, "pay invoice 41", `"amount": "250000"`, "hidden", "It sent 250", "not compared yet")
	if s.State != "undetermined" || s.Announced != s.Headline ||
		!slices.Equal(s.Typed, []string{"https://sepolia.base.org"}) {
		v.t.Errorf("offline: %+v", s)
	}
	v.agreesWithCommand(d.honest, "--offline")
	v.requestedOnly()

	v.do("look", 1100, "dark")
	v.asks("Endpoint for base-sepolia", d.endpoint)
	v.sees("Signed, anchored, and confirmed", allHold)
	v.do("click", "Merkle path")
	s = v.sees("Signed, anchored, and confirmed", allHold)
	harness.WantText(v.t, s.Text, "on the right, the hash of step 1", "That is the root", "a test network")
	if s.State != "agrees" || s.Announced != s.Headline {
		v.t.Errorf("online: %+v", s)
	}
	v.agreesWithCommand(d.honest, "--rpc", d.endpoint)
	v.requestedOnly(d.endpoint)

	// The endpoint is remembered, and not asked until the visitor says so.
	v.do("paste", d.inflated)
	s = v.sees(offlineHeadline, offlineOutcomes)
	if !slices.Equal(s.Typed, []string{d.endpoint}) {
		v.t.Fatalf("the form has %q", s.Typed)
	}
	v.requestedOnly()
	v.do("click", "Ask the chain")
	v.sees("the chain contradicts it", "holds holds holds holds holds failed")
	v.agreesWithCommand(d.inflated, "--rpc", d.endpoint)

	v.do("drop", d.reverted)
	v.sees(offlineHeadline, offlineOutcomes)
	v.asks("Endpoint", d.endpoint)
	v.sees("the chain contradicts it", "holds holds holds holds holds failed")
	v.agreesWithCommand(d.reverted, "--rpc", d.endpoint)

	v.do("look", 360, "light")
	v.do("drop", d.byWallet)
	v.sees(offlineHeadline, offlineOutcomes)
	v.asks("Endpoint", d.endpoint)
	harness.WantText(v.t, v.sees("cannot say if the step is true", "holds holds holds holds holds undecided").Text,
		"name it under “Agent's wallet”")
	v.do("click", "Name a contract or a wallet")
	v.asks("Agent's wallet", d.wallet.Hex())
	harness.WantText(v.t, v.sees("confirmed by the chain", allHold).Text,
		"Nothing on chain ties that wallet to the key")
	v.agreesWithCommand(d.byWallet, "--rpc", d.endpoint, "--agent", d.wallet.Hex())

	v.do("look", 1100, "light")
	v.do("drop", d.unanchored)
	v.sees("the step is not anchored", "holds holds holds undecided undecided skipped")
	v.asks("Endpoint", d.endpoint)
	v.sees("confirms the step, but it is not anchored", "holds holds holds undecided undecided holds")
	v.agreesWithCommand(d.unanchored, "--rpc", d.endpoint)

	v.do("drop", d.crossChain)
	v.sees(offlineHeadline, offlineOutcomes)
	v.asks("Endpoint for base-sepolia", d.endpoint)
	harness.WantText(v.t, v.sees("could not be fully read", "holds holds holds holds holds unchecked").Text,
		"give an endpoint for it")
	v.asks("Endpoint for dev", d.elsewhere)
	v.sees("confirmed by the chain", allHold)
	v.agreesWithCommand(d.crossChain, "--rpc", d.endpoint, "--rpc", d.elsewhere)

	v.do("drop", d.evidence)
	harness.WantText(v.t, v.sees("The evidence holds", "holds holds").Text,
		"Two different batches are signed as number 0")
	v.agreesWithCommand(d.evidence, "--offline")
	v.requestedOnly(d.endpoint, d.elsewhere)
}

func (d dispute) mistakes(v visitor) {
	const headline, outcomes = "the chain contradicts it", "holds holds holds holds holds failed"
	v.do("look", 360, "light")
	v.do("click", "Verify")
	harness.WantText(v.t, v.sees("", "").Problems, "There is no text to check")
	mail := d.files.File("mail.txt", "Here is the proof:\n"+d.read(d.honest)+"\nRegards")
	v.do("paste", mail)
	harness.WantText(v.t, v.sees("cannot be read as a proof", "").Text, "other text around the proof")

	v.do("drop", d.inflated)
	v.sees(offlineHeadline, offlineOutcomes)
	v.asks("Endpoint", d.endpoint)
	s := v.sees(headline, outcomes)
	harness.WantText(v.t, s.Text, "It sent 0.7 dUSD to")
	if !s.HeadlineInView {
		v.t.Error("on a phone, the headline is out of view after asking")
	}

	v.do("paste", d.files.File("url.txt", d.endpoint))
	harness.WantText(v.t, v.sees(headline, outcomes).Problems, "not a flight disclosure", "still for “inflated.json”")
	v.asks("Endpoint", harness.ClosedPort(v.t))
	harness.WantText(v.t, v.sees(headline, outcomes).Problems, "Nothing answers at")

	v.do("paste", d.honest)
	v.sees(offlineHeadline, offlineOutcomes)
	v.asks("Endpoint", d.endpoint)
	v.sees("confirmed by the chain", allHold)
	v.do("click", "Name a contract or a wallet")
	v.asks("EAS contract", d.wallet.Hex())
	harness.WantText(v.t, v.sees("confirmed by the chain", allHold).Problems, "finds no EAS contract", "is unchanged")
}

func (d dispute) oddFiles(v visitor) {
	text := d.read(d.honest)
	little, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	testkit.Must(v.t, err)
	for _, encoded := range []string{"\ufeff" + text, little} {
		v.do("drop", d.files.File("encoded.json", encoded))
		v.sees(offlineHeadline, offlineOutcomes)
	}
	for content, reason := range map[string]string{
		"": "not a flight disclosure", "\x89PNG\xff": "not a flight disclosure", text[:200]: "not valid JSON",
		`{"a":` + strings.Repeat("[", 20_000): "not valid JSON",
	} {
		v.do("drop", d.files.File("odd", content))
		harness.WantText(v.t, v.sees("cannot be read as a proof", "").Announced, reason)
	}
	v.do("drop", d.honest, d.inflated)
	harness.WantText(v.t, v.sees("could not be loaded", "").Text, "one file at a time")
	v.do("fill", "Or paste its text", text)
	v.do("click", "Verify")
	v.sees(offlineHeadline, offlineOutcomes)
	v.requestedOnly()
}

func (d dispute) tampering(v visitor) {
	text := d.read(d.honest)
	// flip changes the fourth character of a member's value: a digit, in hex.
	flip := func(member string) string {
		at := strings.LastIndex(text, `"`+member+`": "`) + len(member) + len(`"": "0x0`)
		return text[:at] + map[bool]string{true: "1", false: "0"}[text[at] == '0'] + text[at+1:]
	}
	for _, c := range []struct{ edited, headline, outcomes string }{
		{
			strings.Replace(text, "250000", "950000", 1), "a field is not what was recorded",
			"failed skipped skipped skipped skipped skipped",
		},
		{
			strings.Replace(text, "invoice 41", "invoice 42", 1), "not in the signed batch",
			"holds failed skipped skipped skipped skipped",
		},
		{flip("signature"), "its signature does not hold", "holds holds failed skipped skipped skipped"},
		{flip("uid"), "does not fit its anchor", "holds holds holds failed skipped skipped"},
		{strings.Replace(d.read(d.evidence), "equivocation", "overlap", 1), "does not show the fault", "holds failed"},
	} {
		path := d.files.File("edited.json", c.edited)
		v.do("drop", path)
		s := v.sees(c.headline, c.outcomes)
		harness.WantText(v.t, s.Text, "Believe nothing", "What it says, unproven")
		if s.State != "divergent" || len(s.Typed) > 0 {
			v.t.Errorf("a failed proof: %+v", s)
		}
		v.agreesWithCommand(path, "--offline")
	}
	v.requestedOnly()
}

func (d dispute) hostileText(v visitor) {
	v.do("look", 320, "dark")
	v.do("drop", d.hostile)
	s := v.sees(offlineHeadline, "holds holds holds holds skipped undecided")
	harness.WantText(v.t, s.Text, "<img src=x onerror=alert(1)>",
		"</pre><script>alert(1)</script><a href=//x>", `"long": "www`)
	if s.Markup > 0 || s.Codes != "U+202E U+001B U+202E U+001B U+2066 U+200B U+0000" ||
		strings.ContainsAny(s.Text, "\u202e\x1b\u2066\u200b\x00") {
		v.t.Errorf("hostile text: %+v", s)
	}
	v.requestedOnly()

	rude := openToPages(v.t, d.endpoint, func(w http.ResponseWriter, _ *http.Request) bool {
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"<img src=x>\u202e key-0123456789"}}`)
		return true
	})
	v.asks("Endpoint", rude+"/key-0123456789")
	harness.WantText(v.t, v.sees(offlineHeadline, s.Outcomes).Problems, "does not say which chain",
		"<img src=x>U+202E ***")
	v.requestedOnly(rude + "/key-0123456789")
}

func (d dispute) endpoints(v visitor) {
	v.do("drop", d.honest)
	v.sees(offlineHeadline, offlineOutcomes)
	noCORS := testkit.NewProxy(v.t, d.endpoint).URL
	for endpoint, problem := range map[string]string{
		harness.ClosedPort(v.t): "Nothing answers at", noCORS: "(CORS)",
		d.elsewhere: "serves dev, and this proof needs base-sepolia",
	} {
		v.asks("Endpoint", endpoint)
		s := v.sees(offlineHeadline, offlineOutcomes)
		harness.WantText(v.t, s.Problems, problem)
		harness.WantText(v.t, s.Announced, problem)
		v.requestedOnly(endpoint)
	}
	for typed, problem := range map[string]string{"": "Give the URL", "127.0.0.1": "starts with http://"} {
		v.asks("Endpoint", typed)
		harness.WantText(v.t, v.sees(offlineHeadline, offlineOutcomes).Problems, problem)
	}
	v.do("click", "Name a contract or a wallet")
	v.asks("Endpoint", d.endpoint, "EAS contract", "0x42")
	harness.WantText(v.t, v.sees(offlineHeadline, offlineOutcomes).Problems, "40 hex digits")
	v.requestedOnly()

	v.asks("EAS contract", d.wallet.Hex())
	harness.WantText(v.t, v.sees("could not be fully read", "holds holds holds holds unchecked holds").Text,
		"finds no EAS contract")
	v.agreesWithCommand(d.honest, "--rpc", d.endpoint, "--eas", d.wallet.Hex())
	v.asks("EAS contract", d.otherEAS.Hex())
	harness.WantText(v.t, v.sees("the chain does not hold its anchor", "holds holds holds holds failed skipped").Text,
		"in the contract at "+strings.ToLower(d.otherEAS.Hex()))
	v.agreesWithCommand(d.honest, "--rpc", d.endpoint, "--eas", d.otherEAS.Hex())

	// The contract that was named for one proof is not used for the next.
	v.do("drop", d.honest)
	v.sees(offlineHeadline, offlineOutcomes)
	guarded := openToPages(v.t, d.endpoint, func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		if password != "open sesame" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return password != "open sesame"
	})
	v.asks("Endpoint", guarded)
	harness.WantText(v.t, v.sees(offlineHeadline, offlineOutcomes).Problems, "HTTP 401")
	v.asks("Endpoint", strings.Replace(guarded, "//", "//me:open%20sesame@", 1))
	if s := v.sees("confirmed by the chain", allHold); s.Problems != "" || strings.Contains(s.Text, "sesame") {
		v.t.Errorf("with a password: %+v", s)
	}
}

func (d dispute) staleAnswers(v visitor) {
	asked, release := make(chan bool, 1), make(chan bool)
	slow := openToPages(v.t, d.endpoint, func(http.ResponseWriter, *http.Request) bool {
		select {
		case asked <- true:
			<-release
		default:
		}
		return false
	})
	v.do("drop", d.honest)
	v.sees(offlineHeadline, offlineOutcomes)
	v.asks("Endpoint", slow)
	testkit.Eventually(v.t, "the endpoint is asked", func() bool { return len(asked) > 0 })
	v.do("drop", d.evidence)
	v.sees("The evidence holds", "holds holds")
	v.requestedOnly(slow)
	close(release)
	// Nothing marks an answer that is rightly dropped, so it is given time to show.
	time.Sleep(time.Second)
	v.sees("The evidence holds", "holds holds")
	v.requestedOnly()
}

func (d dispute) links(v visitor) {
	const proofPath = "/v1/flight/proofs/0x01/7"
	var strangerAsked atomic.Bool
	stranger := openToPages(v.t, d.endpoint, func(w http.ResponseWriter, r *http.Request) bool {
		strangerAsked.Store(true)
		http.ServeFile(w, r, d.honest)
		return true
	})
	mux := http.NewServeMux()
	mux.HandleFunc("/verify", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, d.html) })
	mux.HandleFunc(proofPath, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, d.honest) })
	mux.Handle("/moved", http.RedirectHandler(stranger, http.StatusFound))
	hub := httptest.NewServer(mux)
	defer hub.Close()

	v.do("open", "file://"+d.html+"#proof="+d.honest)
	harness.WantText(v.t, v.sees("could not be loaded", "").Text, "only a proof on the server that this page came from")
	v.requestedOnly()

	choices := "&rpc=" + stranger + "&endpoint=" + stranger + "&eas=" + d.otherEAS.Hex()
	v.do("open", hub.URL+"/verify#proof="+proofPath+choices)
	if s := v.sees(offlineHeadline, offlineOutcomes); slices.Contains(s.Typed, stranger) {
		v.t.Errorf("the link chose the endpoint: %+v", s)
	}
	v.requestedOnly(hub.URL+"/verify", hub.URL+proofPath)
	v.asks("Endpoint", d.endpoint)
	v.sees("confirmed by the chain", allHold)
	v.agreesWithCommand(d.honest, "--rpc", d.endpoint)

	for link, reason := range map[string]string{
		stranger: "only a proof on the server", strings.TrimPrefix(stranger, "http:"): "only a proof on the server",
		"data:,{}": "only a proof on the server", "/absent": "HTTP 404", "/moved": "did not hand it over",
	} {
		v.do("open", hub.URL+"/verify#proof="+link)
		harness.WantText(v.t, v.sees("could not be loaded", "").Text, reason)
	}
	if strangerAsked.Load() {
		v.t.Error("a link had the page ask another server")
	}

	secure := httptest.NewTLSServer(mux)
	defer secure.Close()
	v.do("open", secure.URL+"/verify#proof="+proofPath)
	v.sees(offlineHeadline, offlineOutcomes)
	v.asks("Endpoint", strings.Replace(d.endpoint, "127.0.0.1", "endpoint.test", 1))
	harness.WantText(v.t, v.sees(offlineHeadline, offlineOutcomes).Problems, "cannot ask an http:// endpoint")
}

// atAHub compiles the page in as make build does, but without writing to the checkout.
func (d dispute) atAHub(v visitor) {
	overlay, err := json.Marshal(map[string]any{
		"Replace": map[string]string{filepath.Join(testkit.Root(), "internal/flight/page/built/verify.html"): d.html},
	})
	testkit.Must(v.t, err)
	cmd := d.files.Command("hub", "--listen", "127.0.0.1:0")
	cmd.Path = harness.Build(v.t, "reckon-with-page", filepath.Join(testkit.Root(), "cmd", "reckon"), "-overlay",
		d.files.File("overlay.json", string(overlay)))
	url := testkit.Serve(v.t, cmd, "http://")
	response, err := http.Post(url+"/v1/flight/proofs", "application/json", strings.NewReader(d.read(d.honest)))
	testkit.Must(v.t, err)
	defer response.Body.Close()
	var published struct{ Path string }
	testkit.Must(v.t, json.NewDecoder(response.Body).Decode(&published))

	v.do("open", url+"/verify#proof="+published.Path)
	v.sees("", "holds holds holds undecided undecided skipped")
	v.asks("Endpoint", d.endpoint)
	v.sees("", "holds holds holds undecided undecided holds")
	v.requestedOnly(url+"/verify", url+published.Path, d.endpoint)
}
