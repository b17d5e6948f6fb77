package flight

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
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// whileMining runs a command while blocks are made, and returns its output and its exit code.
func whileMining(o harness.Operator, mine func(), args ...string) (string, int) {
	cmd, out, done := o.Command(args...), &bytes.Buffer{}, make(chan struct{})
	cmd.Stdout, cmd.Stderr = out, out
	testkit.Must(o.T, cmd.Start())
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

// flightStory goes from steps to a stranger's verdict on them, and returns a disclosure for each signature scheme.
func flightStory(t *testing.T, w harness.Notarised) (proofs []string) {
	agent, payee := w.Wallet("agent"), stage.NewWallet("payee").Address
	o, stranger := harness.Recorder(t, agent), harness.NewOperator(t)
	online := []string{"--rpc", w.Node.URL(), "--eas", w.EAS.Hex()}
	pay := func(name string, claimed, sent uint64) map[string]any {
		return map[string]any{
			"name": name, "time": w.Clock, "chainId": w.ChainID, "prompt": "a secret",
			"claim":  stage.Transfer(w.Token, payee, claimed).Claim(),
			"txHash": w.Send(stage.Relayer, w.Sponsored(agent, stage.Transfer(w.Token, payee, sent))),
		}
	}
	inflated := pay("inflated", 70, 7)
	harness.WantText(t, o.Piping(harness.Steps(t, map[string]any{"name": "think", "kind": "model"}, pay("honest", 5, 5),
		inflated)).Exits(0, "flight", "record"), "0\n1\n2\n", "One key keeps one log")
	harness.WantText(t, o.Exits(2, "flight", "disclose", "1"), "not sealed yet: run reckon flight flush")
	harness.WantText(t, o.Exits(0, "flight", "flush"), "sealed batch 0: steps 0 to 2")
	harness.WantText(t, o.Piping(harness.Steps(t, pay("reverted", 2*stage.Holdings, 2*stage.Holdings))).Exits(0,
		"flight", "record"), "3\n")
	o.Exits(0, "flight", "flush", "--eip191")

	disclose := func(args ...string) string {
		stdout, stderr, code := o.Run(append([]string{"flight", "disclose"}, args...)...)
		if code != 0 || strings.Contains(stdout, "secret") {
			t.Fatalf("exit %d: %s%s", code, stdout, stderr)
		}
		return stranger.File(fmt.Sprintf("%x.json", crypto.Keccak256([]byte(stdout))[:4]), stdout)
	}
	verify := func(code int, outcomes, path string, flags ...string) (v harness.Verification) {
		t.Helper()
		stranger.Decode(&v, code, append([]string{"flight", "verify", path}, flags...)...)
		if v.Outcomes() != outcomes {
			t.Errorf("the checks are %q, want %q: %+v", v.Outcomes(), outcomes, v)
		}
		return v
	}
	verify(0, "holds holds holds undecided undecided holds", disclose("1", "claim"), online...)

	anchor := func() (anchors []struct{ Block, FirstBatch, Size uint64 }) {
		out, code := whileMining(o, func() { w.MinePending(agent.Address) },
			append([]string{"flight", "anchor", "--json", "--registry", w.Registry.Hex()}, online...)...)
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
	o.Piping(`{"name":"more"}`).Exits(0, "flight", "record")
	o.Exits(0, "flight", "flush")
	if again := anchor(); again[0].FirstBatch != 2 || w.Nonce(agent.Address) != before+3 {
		t.Errorf("the second anchoring gives %+v, and registers the schema again", again)
	}

	honest := disclose("1", "claim")
	v := verify(0, "holds holds holds holds holds holds", honest, online...)
	if !v.Anchored || v.Witness.Block != made[0].Block || v.Signer != agent.Address || !v.Claim.SignerTied ||
		v.Claim.Verdict != "confirmed" {
		t.Errorf("anchored in block %d, and verified as %+v", made[0].Block, v)
	}
	v = verify(1, "holds holds holds holds holds failed",
		disclose("--tx", fmt.Sprint(inflated["txHash"]), "claim"), online...)
	if !v.Valid || v.Claim.Verdict != "contradicted" {
		t.Errorf("the inflated claim: %+v", v)
	}
	verify(0, "holds holds holds holds holds undecided", disclose("2", "args"), online...)
	verify(1, "holds holds holds holds holds failed", disclose("3"), online...)
	verify(0, "holds holds holds holds skipped skipped", honest, "--offline")
	verify(1, "holds holds holds holds failed skipped", honest, "--rpc", w.Node.URL(), "--eas", w.OtherEAS.Hex())
	verify(3, "holds holds holds holds unchecked holds", honest, "--rpc", w.Node.URL())
	verify(3, "holds holds holds holds unchecked holds", honest, "--rpc", w.Node.URL(), "--eas", payee.Hex())
	verify(3, "holds holds holds holds unchecked unchecked", disclose("2", "claim"), "--rpc", harness.ClosedPort(t),
		"--eas", w.EAS.Hex())

	harness.WantText(t, o.Exits(0, "flight", "replay", "1", "--rpc", w.Node.URL()),
		"exactly the receipt", "● confirmed")
	harness.WantText(t, o.Exits(1, "flight", "replay", "3", "--rpc", w.Node.URL()), "failed",
		"exactly the receipt", "▲ contradicted")
	harness.WantText(t, o.Exits(2, "flight", "replay", "0", "--rpc", w.Node.URL()), "nothing to replay")

	// The log is a record too, from which its own anchoring is not missing.
	r := o.Check("log", w.Node.URL(), "--sweep")
	r.Want(t, "step-1", "confirmed", "step-2", "contradicted", "step-3", "false-positive")
	if r.Summary.Total != 3 {
		t.Errorf("as a record: %+v", r.Executions)
	}
	return []string{honest, disclose("3", "claim", "args")}
}

func TestFlight(t *testing.T) {
	t.Parallel()
	flightStory(t, harness.OwnNotary(t))
}

func TestAKeyThatIsNotTheWallet(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	wallet, signer := w.Wallet("wallet"), stage.NewWallet("signer")
	payment := stage.Transfer(w.Token, w.Stranger, 5)
	hash := w.Must(wallet, payment)
	o := harness.Recorder(t, signer).With("RECKON_RPC=" + w.Node.URL())
	o.Piping(harness.Steps(t,
		map[string]any{"name": "sent", "txHash": hash, "status": "pending", "claim": payment.Claim()},
		map[string]any{"name": "waited", "txHash": hash},
		map[string]any{"name": "inflated", "txHash": hash, "claim": stage.Transfer(w.Token, w.Stranger, 50).Claim()},
		map[string]any{"name": "elsewhere", "txHash": harness.MadeUp("x"), "time": w.Clock.Add(-time.Hour)},
		map[string]any{"name": "unnamed", "kind": "transaction"},
	)).Exits(0, "flight", "record")
	o.Exits(0, "flight", "flush")
	verify := func(seq string, code int, flags ...string) string {
		stdout, _, _ := o.Run("flight", "disclose", seq, "claim")
		return strings.Join(
			strings.Fields(o.Piping(stdout).Exits(code, append([]string{"flight", "verify", "-"}, flags...)...)), " ")
	}
	harness.WantText(t, verify("0", 0), "unverifiable", "pass --agent", "does not tie that key")
	harness.WantText(t, verify("0", 0, "--agent", wallet.Address.Hex()),
		"shows how the pending step ended Reported pending, and it succeeded", "whom you named, and not to that key")
	harness.WantText(t, verify("2", 1), "contradicted")
	harness.WantText(t, verify("3", 0), "names no chain")
	harness.WantText(t, verify("3", 1, "--chain", "dev"), "no such transaction")
	harness.WantText(t, verify("4", 1), "names no transaction")
	harness.WantText(t, o.Exits(2, "flight", "disclose", "--tx", hash.Hex()), "choose one of [0 1 2]")

	// Neither two steps about one payment, nor a record beside the log, make a duplicate.
	record := testkit.Record(t, stage.Line{ID: "paid", Status: "success", TxHash: hash, Claim: payment.Claim()})
	for want, records := range map[string][]string{"step-0": {"log"}, "paid": {"log", record}} {
		r := o.Report(append([]string{"check", "--agent", wallet.Address.Hex()}, records...)...)
		r.Want(t, want, "confirmed", "step-2", "contradicted")
		if r.Summary.Total != 4 {
			t.Errorf("%v: %+v", records, r.Executions)
		}
	}

	// A claim that cannot be read does not shield a false status.
	odd := map[string]any{"kind": "swap"}
	o.Piping(harness.Steps(t, map[string]any{"name": "odd", "txHash": hash, "claim": odd},
		map[string]any{"name": "odd", "txHash": hash, "claim": odd, "status": "failure"})).Exits(0, "flight", "record")
	o.Exits(0, "flight", "flush")
	harness.WantText(t, verify("5", 0, "--agent", wallet.Address.Hex()), "the claim cannot be read")
	harness.WantText(t, verify("6", 1, "--agent", wallet.Address.Hex()), "reported failure, but")
}

func TestAnchoringSendsNothingTwice(t *testing.T) {
	t.Parallel()
	w := harness.OwnNotary(t)
	payer, proxy := w.Wallet("payer"), testkit.NewProxy(t, w.Node.URL())
	broke := harness.Recorder(t, stage.NewWallet("no funds")).With("RECKON_RPC=" + proxy.URL)
	o := broke.With(harness.KeyVariable("RECKON_ANCHOR_KEY", payer))
	anchor := []string{"flight", "anchor", "--eas", w.EAS.Hex()}
	seal := func() {
		o.Piping(`{"name":"a"}`).Exits(0, "flight", "record")
		o.Exits(0, "flight", "flush")
	}
	seal()
	harness.WantText(t, broke.Exits(3, "flight", "anchor"), "serves dev, and not base-sepolia", "unless --chain")
	harness.WantText(t, broke.Exits(3, "flight", "anchor", "--eas", payer.Address.Hex()), "finds no EAS contract")
	harness.WantText(t, broke.Exits(3, append(anchor, "--registry", w.OtherEAS.Hex())...), "uses the registry at")
	harness.WantText(t, broke.Exits(3, anchor...), "cannot pay for gas")

	// Each run is killed once it has sent something: first the schema, and then the attestation.
	for _, mined := range []bool{false, true, false, false, true} {
		var victim atomic.Pointer[exec.Cmd]
		proxy.Set(testkit.Faults{Call: func(call testkit.Call, _ *testkit.Reply) *testkit.Reply {
			cmd := victim.Load()
			if call.Method == "eth_sendRawTransaction" {
				_ = cmd.Process.Kill() // it may have been already
			}
			return nil
		}})
		cmd := o.Command(anchor...)
		testkit.Must(t, cmd.Start())
		victim.Store(cmd)
		if cmd.Wait() == nil {
			t.Fatal("it ended without sending")
		}
		if mined {
			w.MinePending(payer.Address)
		}
	}
	proxy.Set(testkit.Faults{})
	seal()
	out, _ := whileMining(o, func() { w.MinePending(payer.Address) }, anchor...)
	harness.WantText(t, out, "anchored batch 0 in", "anchored batch 1 in")
	if w.Nonce(payer.Address) != 3 {
		t.Errorf("%d transactions were sent, for a schema and two epochs", w.Nonce(payer.Address))
	}

	// --every outlasts an outage.
	proxy.Down()
	seal()
	repeating := o.Command(append(anchor, "--every", "1s")...)
	testkit.Must(t, repeating.Start())
	proxy.Counts()
	testkit.Eventually(t, "it has tried", func() bool { return len(proxy.Counts()) > 0 })
	proxy.Set(testkit.Faults{})
	testkit.Eventually(t, "the third batch is anchored", func() bool {
		w.MinePending(payer.Address)
		return strings.Contains(o.Exits(0, "flight", "audit"), "3 anchors")
	})
	testkit.Must(t, repeating.Process.Signal(os.Interrupt))
	testkit.Must(t, repeating.Wait())
}

func TestAKeystoreSigns(t *testing.T) {
	t.Parallel()
	o, agent := harness.NewOperator(t), stage.NewWallet("agent")
	text, err := keystore.EncryptKey(&keystore.Key{Address: agent.Address, PrivateKey: agent.Key()}, "sesame", 2, 1)
	testkit.Must(t, err)
	record := []string{"flight", "record", "--dir", "log", "--keystore", o.File("key.json", string(text))}
	harness.WantText(t, o.With("RECKON_FLIGHT_PASSWORD=wrong").Exits(2, record...), "the password does not open")
	harness.WantText(t, o.With("RECKON_FLIGHT_PASSWORD_FILE="+o.File("password", "sesame\r\n")).Piping(
		`{"name":"a"}`).Exits(0, record...), strings.ToLower(agent.Address.Hex()))
	o.File("key.json",
		`{"version":3,"id":"00000000-0000-0000-0000-000000000000","crypto":{"cipher":"aes-128-ctr","kdf":"scrypt","kdfparams":{}}}`)
	harness.WantText(t, o.With("RECKON_FLIGHT_PASSWORD=sesame").Exits(2, record...), "is not a keystore file")

	o.File("key.json", string(text))
	term := o.Console(80, 24, "flight", "flush", "--dir", "log", "--keystore", filepath.Join(o.Home, "key.json"))
	term.Await("Keystore password:")
	term.Press("sesame\r")
	term.Await("sealed batch 0")
}
