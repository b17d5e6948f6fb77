package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
)

func keyVariable(name string, w stage.Wallet) string {
	return fmt.Sprintf("%s=0x%x", name, crypto.FromECDSA(w.Key()))
}

func recorder(t testing.TB, key stage.Wallet) operator {
	return newOperator(t).with(keyVariable("RECKON_FLIGHT_KEY", key), "RECKON_FLIGHT_DIR=log")
}

func steps(t testing.TB, list ...map[string]any) string {
	var text bytes.Buffer
	for _, step := range list {
		testkit.Must(t, json.NewEncoder(&text).Encode(step))
	}
	return text.String()
}

// mining runs a command while blocks are made, and returns its output and its exit code.
func (o operator) mining(mine func(), args ...string) (string, int) {
	cmd, out, done := o.command(args...), &bytes.Buffer{}, make(chan struct{})
	cmd.Stdout, cmd.Stderr = out, out
	testkit.Must(o.t, cmd.Start())
	go func() {
		defer close(done)
		_ = cmd.Wait() // the caller checks the code
	}()
	for {
		select {
		case <-done:
			return out.String(), cmd.ProcessState.ExitCode()
		case <-time.After(50 * time.Millisecond):
			mine()
		}
	}
}

type verification struct {
	Valid, Anchored bool
	Signer          common.Address
	Checks          []struct{ Name, Outcome, Text string }
	Witness         struct{ Block uint64 }
	Claim           struct {
		Verdict, Reason string
		Actor           common.Address
		SignerTied      bool
	}
}

func (v verification) outcomes() string {
	var list []string
	for _, c := range v.Checks {
		list = append(list, c.Outcome)
	}
	return strings.Join(list, " ")
}

// A notarised is a chain with an attestation contract, a second one, and a way to mine what is sent.
type notarised struct {
	*stage.World
	eas, registry, otherEAS common.Address
	mine                    func(from common.Address)
}

func ownNotary(t *testing.T) notarised {
	w, node := testkit.World(t, 1337)
	eas := w.NewNotary()
	return notarised{w, eas, eas, w.NewNotary(), func(from common.Address) { w.Mine(node.Pending(from)...) }}
}

// flightStory goes from steps to a stranger's verdict on them, and returns a disclosure for each signature scheme.
func flightStory(t *testing.T, w notarised) (proofs []string) {
	agent, payee := w.Wallet("agent"), stage.NewWallet("payee").Address
	o, stranger := recorder(t, agent), newOperator(t)
	online := []string{"--rpc", w.Node.URL(), "--eas", w.eas.Hex()}
	pay := func(name string, claimed, sent uint64) map[string]any {
		return map[string]any{
			"name": name, "time": w.Clock, "chainId": w.ChainID, "prompt": "a secret", "claim": stage.Transfer(w.Token, payee, claimed).Claim(),
			"txHash": w.Send(stage.Relayer, w.Sponsored(agent, stage.Transfer(w.Token, payee, sent))),
		}
	}
	inflated := pay("inflated", 70, 7)
	wantText(t, o.piping(steps(t, map[string]any{"name": "think", "kind": "model"}, pay("honest", 5, 5), inflated)).exits(0, "flight", "record"), "0\n1\n2\n", "One key keeps one log")
	wantText(t, o.exits(2, "flight", "disclose", "1"), "not sealed yet: run reckon flight flush")
	wantText(t, o.exits(0, "flight", "flush"), "sealed batch 0: steps 0 to 2")
	wantText(t, o.piping(steps(t, pay("reverted", 2*stage.Holdings, 2*stage.Holdings))).exits(0, "flight", "record"), "3\n")
	o.exits(0, "flight", "flush", "--eip191")

	disclose := func(args ...string) string {
		stdout, stderr, code := o.run(append([]string{"flight", "disclose"}, args...)...)
		if code != 0 || strings.Contains(stdout, "secret") {
			t.Fatalf("exit %d: %s%s", code, stdout, stderr)
		}
		return stranger.file(fmt.Sprintf("%x.json", crypto.Keccak256([]byte(stdout))[:4]), stdout)
	}
	verify := func(code int, outcomes, path string, flags ...string) (v verification) {
		t.Helper()
		if stranger.decode(&v, code, append([]string{"flight", "verify", path}, flags...)...); v.outcomes() != outcomes {
			t.Errorf("the checks are %q, want %q: %+v", v.outcomes(), outcomes, v)
		}
		return v
	}
	verify(0, "holds holds holds undecided undecided holds", disclose("1", "claim"), online...)

	anchor := func() (anchors []struct{ Block, FirstBatch, Size uint64 }) {
		out, code := o.mining(func() { w.mine(agent.Address) }, append([]string{"flight", "anchor", "--json", "--registry", w.registry.Hex()}, online...)...)
		var result struct {
			Anchors []struct{ Block, FirstBatch, Size uint64 }
		}
		if err := json.Unmarshal([]byte(out), &result); err != nil || code != 0 {
			t.Fatalf("anchor exits %d: %s", code, out)
		}
		return result.Anchors
	}
	before, made := w.Nonce(agent.Address), anchor()
	if len(made) != 1 || made[0].Size != 2 || len(anchor()) != 0 || w.Nonce(agent.Address) != before+2 {
		t.Fatalf("anchored %+v, in %d transactions", made, w.Nonce(agent.Address)-before)
	}
	o.piping(`{"name":"more"}`).exits(0, "flight", "record")
	o.exits(0, "flight", "flush")
	if again := anchor(); again[0].FirstBatch != 2 || w.Nonce(agent.Address) != before+3 {
		t.Errorf("the second anchoring gives %+v, and registers the schema again", again)
	}

	honest := disclose("1", "claim")
	v := verify(0, "holds holds holds holds holds holds", honest, online...)
	if !v.Anchored || v.Witness.Block != made[0].Block || v.Signer != agent.Address || !v.Claim.SignerTied || v.Claim.Verdict != "confirmed" {
		t.Errorf("anchored in block %d, and verified as %+v", made[0].Block, v)
	}
	if v = verify(1, "holds holds holds holds holds failed", disclose("--tx", fmt.Sprint(inflated["txHash"]), "claim"), online...); !v.Valid || v.Claim.Verdict != "contradicted" {
		t.Errorf("the inflated claim: %+v", v)
	}
	verify(0, "holds holds holds holds holds undecided", disclose("2", "args"), online...)
	verify(1, "holds holds holds holds holds failed", disclose("3"), online...)
	verify(0, "holds holds holds holds skipped skipped", honest, "--offline")
	verify(1, "holds holds holds holds failed skipped", honest, "--rpc", w.Node.URL(), "--eas", w.otherEAS.Hex())
	verify(3, "holds holds holds holds unchecked holds", honest, "--rpc", w.Node.URL())
	verify(3, "holds holds holds holds unchecked holds", honest, "--rpc", w.Node.URL(), "--eas", payee.Hex())
	verify(3, "holds holds holds holds unchecked unchecked", disclose("2", "claim"), "--rpc", closedPort(t), "--eas", w.eas.Hex())

	wantText(t, o.exits(0, "flight", "replay", "1", "--rpc", w.Node.URL()), "exactly the receipt", "● confirmed")
	wantText(t, o.exits(1, "flight", "replay", "3", "--rpc", w.Node.URL()), "failed", "exactly the receipt", "▲ contradicted")
	wantText(t, o.exits(2, "flight", "replay", "0", "--rpc", w.Node.URL()), "nothing to replay")

	// The log is a record too, from which its own anchoring is not missing.
	r := o.check("log", w.Node.URL(), "--sweep")
	if r.want(t, "step-1", "confirmed", "step-2", "contradicted", "step-3", "false-positive"); r.Summary.Total != 3 {
		t.Errorf("as a record: %+v", r.Executions)
	}
	return []string{honest, disclose("3", "claim", "args")}
}

func TestFlight(t *testing.T) {
	t.Parallel()
	flightStory(t, ownNotary(t))
}

func TestAKeyThatIsNotTheWallet(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	wallet, signer := w.Wallet("wallet"), stage.NewWallet("signer")
	payment := stage.Transfer(w.Token, w.Stranger, 5)
	hash := w.Must(wallet, payment)
	o := recorder(t, signer).with("RECKON_RPC=" + w.Node.URL())
	o.piping(steps(t,
		map[string]any{"name": "sent", "txHash": hash, "status": "pending", "claim": payment.Claim()}, map[string]any{"name": "waited", "txHash": hash},
		map[string]any{"name": "inflated", "txHash": hash, "claim": stage.Transfer(w.Token, w.Stranger, 50).Claim()},
		map[string]any{"name": "elsewhere", "txHash": madeUp("x"), "time": w.Clock.Add(-time.Hour)},
		map[string]any{"name": "unnamed", "kind": "transaction"},
	)).exits(0, "flight", "record")
	o.exits(0, "flight", "flush")
	verify := func(seq string, code int, flags ...string) string {
		stdout, _, _ := o.run("flight", "disclose", seq, "claim")
		return strings.Join(strings.Fields(o.piping(stdout).exits(code, append([]string{"flight", "verify", "-"}, flags...)...)), " ")
	}
	wantText(t, verify("0", 0), "unverifiable", "pass --agent", "does not tie that key")
	wantText(t, verify("0", 0, "--agent", wallet.Address.Hex()), "confirms the step", "whom you named, and not to that key")
	wantText(t, verify("2", 1), "contradicted")
	wantText(t, verify("3", 0), "names no chain")
	wantText(t, verify("3", 1, "--chain", "dev"), "no such transaction")
	wantText(t, verify("4", 1), "names no transaction")
	wantText(t, o.exits(2, "flight", "disclose", "--tx", hash.Hex()), "choose one of [0 1 2]")

	// Neither two steps about one payment, nor a record beside the log, make a duplicate.
	record := testkit.Record(t, stage.Line{ID: "paid", Status: "success", TxHash: hash, Claim: payment.Claim()})
	for want, records := range map[string][]string{"step-0": {"log"}, "paid": {"log", record}} {
		r := o.report(append([]string{"check", "--agent", wallet.Address.Hex()}, records...)...)
		if r.want(t, want, "confirmed", "step-2", "contradicted"); r.Summary.Total != 4 {
			t.Errorf("%v: %+v", records, r.Executions)
		}
	}

	// A claim that cannot be read does not shield a false status.
	odd := map[string]any{"kind": "swap"}
	o.piping(steps(t, map[string]any{"name": "odd", "txHash": hash, "claim": odd}, map[string]any{"name": "odd", "txHash": hash, "claim": odd, "status": "failure"})).exits(0, "flight", "record")
	o.exits(0, "flight", "flush")
	wantText(t, verify("5", 0, "--agent", wallet.Address.Hex()), "the claim cannot be read")
	wantText(t, verify("6", 1, "--agent", wallet.Address.Hex()), "reported failure, but")
}

func TestAnchoringSendsNothingTwice(t *testing.T) {
	t.Parallel()
	w := ownNotary(t)
	payer, proxy := w.Wallet("payer"), testkit.NewProxy(t, w.Node.URL())
	broke := recorder(t, stage.NewWallet("no funds")).with("RECKON_RPC=" + proxy.URL)
	o, anchor := broke.with(keyVariable("RECKON_ANCHOR_KEY", payer)), []string{"flight", "anchor", "--eas", w.eas.Hex()}
	seal := func() {
		o.piping(`{"name":"a"}`).exits(0, "flight", "record")
		o.exits(0, "flight", "flush")
	}
	seal()
	wantText(t, broke.exits(3, "flight", "anchor"), "serves dev, and not base-sepolia", "unless --chain")
	wantText(t, broke.exits(3, "flight", "anchor", "--eas", payer.Address.Hex()), "finds no EAS contract")
	wantText(t, broke.exits(3, append(anchor, "--registry", w.otherEAS.Hex())...), "uses the registry at")
	wantText(t, broke.exits(3, anchor...), "cannot pay for gas")

	// Each run is killed once it has sent something: first the schema, and then the attestation.
	for _, mined := range []bool{false, true, false, false, true} {
		var victim atomic.Pointer[exec.Cmd]
		proxy.Set(testkit.Faults{Call: func(call testkit.Call, _ *testkit.Reply) *testkit.Reply {
			if cmd := victim.Load(); call.Method == "eth_sendRawTransaction" {
				_ = cmd.Process.Kill() // it may have been already
			}
			return nil
		}})
		cmd := o.command(anchor...)
		testkit.Must(t, cmd.Start())
		if victim.Store(cmd); cmd.Wait() == nil {
			t.Fatal("it ended without sending")
		}
		if mined {
			w.mine(payer.Address)
		}
	}
	proxy.Set(testkit.Faults{})
	seal()
	out, _ := o.mining(func() { w.mine(payer.Address) }, anchor...)
	if wantText(t, out, "anchored batch 0 in", "anchored batch 1 in"); w.Nonce(payer.Address) != 3 {
		t.Errorf("%d transactions were sent, for a schema and two epochs", w.Nonce(payer.Address))
	}

	// --every outlasts an outage.
	proxy.Down()
	seal()
	repeating := o.command(append(anchor, "--every", "1s")...)
	testkit.Must(t, repeating.Start())
	proxy.Counts()
	testkit.Eventually(t, "it has tried", func() bool { return len(proxy.Counts()) > 0 })
	proxy.Set(testkit.Faults{})
	testkit.Eventually(t, "the third batch is anchored", func() bool {
		w.mine(payer.Address)
		return strings.Contains(o.exits(0, "flight", "audit"), "3 anchors")
	})
	testkit.Must(t, repeating.Process.Signal(os.Interrupt))
	testkit.Must(t, repeating.Wait())
}

func TestAKeystoreSigns(t *testing.T) {
	t.Parallel()
	o, agent := newOperator(t), stage.NewWallet("agent")
	text, err := keystore.EncryptKey(&keystore.Key{Address: agent.Address, PrivateKey: agent.Key()}, "sesame", 2, 1)
	testkit.Must(t, err)
	record := []string{"flight", "record", "--dir", "log", "--keystore", o.file("key.json", string(text))}
	wantText(t, o.with("RECKON_FLIGHT_PASSWORD=wrong").exits(2, record...), "the password does not open")
	wantText(t, o.with("RECKON_FLIGHT_PASSWORD_FILE="+o.file("password", "sesame\r\n")).piping(`{"name":"a"}`).exits(0, record...), strings.ToLower(agent.Address.Hex()))
	o.file("key.json", `{"version":3,"id":"00000000-0000-0000-0000-000000000000","crypto":{"cipher":"aes-128-ctr","kdf":"scrypt","kdfparams":{}}}`)
	wantText(t, o.with("RECKON_FLIGHT_PASSWORD=sesame").exits(2, record...), "is not a keystore file")

	o.file("key.json", string(text))
	term := o.console(80, 24, "flight", "flush", "--dir", "log", "--keystore", filepath.Join(o.home, "key.json"))
	term.await("Keystore password:")
	term.press("sesame\r")
	term.await("sealed batch 0")
}
