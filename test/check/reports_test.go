package check

import (
	"net/http"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// An incident stages a publicly reported misreport.
type incident struct {
	*stage.World
	t       *testing.T
	agent   stage.Wallet
	payment stage.Call
}

func (s incident) line(id, status string, hash common.Hash, claim *stage.Claim) stage.Line {
	return stage.Line{ID: id, Time: s.Clock.Add(-s.Step), Status: status, TxHash: hash, Claim: claim}
}

func (s incident) checkAs(agent common.Address, url string, lines ...stage.Line) harness.Report {
	testkit.Must(s.t, s.Err())
	return harness.NewOperator(s.t).Check(testkit.Record(s.t, lines...), url, "--agent", agent.Hex())
}

func (s incident) check(lines ...stage.Line) harness.Report {
	return s.checkAs(s.agent.Address, s.Node.URL(), lines...)
}

func (s incident) sponsor(c stage.Call) common.Hash {
	return s.Send(stage.Relayer, s.Sponsored(s.agent, c))
}

func (s incident) operation(a stage.Account, c stage.Call) stage.Operation {
	return s.Operation(a, stage.Execute(a.Address, c).Data, 0)
}

func TestPublicReports(t *testing.T) {
	t.Parallel()
	tooMuch := func(s incident) stage.Call { return stage.Transfer(s.Token, s.Stranger, 2*stage.Holdings) }
	for name, play := range map[string]func(s incident){
		"KeeperHub 1979: one request lands sponsored and then direct": func(s incident) {
			ether := stage.Call{To: stage.NewWallet("payee").Address, Value: stage.Milli * 4 / 10}
			got := s.check(s.line("r", "failure", s.sponsor(ether), ether.Claim()),
				s.line("r", "success", s.Send(s.agent, ether), nil))
			first, second := got.Executions[0], got.Executions[1]
			if first.Verdict != "false-negative" || second.Verdict != "duplicate" ||
				first.Related[0].Kind != "paid-twice" {
				s.t.Errorf("got %+v", got.Executions)
			}
			harness.WantText(s.t, first.Reason, "was paid twice")
			o := got.Overpaid
			if len(o) != 1 || o[0].Amount != "400000000000000" || o[0].Text != "0.0004 ETH" || o[0].Asset != "native" {
				s.t.Errorf("overpaid: %+v", o)
			}
		},
		"KeeperHub 2374: a repay lands, and the record has a failure with no hash": func(s incident) {
			repay := stage.To(s.Stranger, "repay(address,uint256,uint256,address)", s.Token, 5, 2, s.agent.Address)
			hash := s.sponsor(repay)
			got := s.check(s.line("repay", "failure", common.Hash{}, repay.Claim()))
			got.Want(s.t, "repay", "false-negative")
			if got.Executions[0].TxHash != hash.Hex() {
				s.t.Errorf("found %s, want %s", got.Executions[0].TxHash, hash)
			}
		},
		"KeeperHub 2020: a broadcast is stored as a failure, without its hash": func(s incident) {
			s.Note(s.Node.Broadcast(s.Tx(s.agent, s.payment, 1)))
			s.check(s.line("sent", "failure", common.Hash{}, s.payment.Claim())).Want(s.t, "sent", "unverifiable")
		},
		"KeeperHub 1784: completed with no hash, and the wallet's nonce unchanged": func(s incident) {
			s.sponsor(stage.Approve(s.Token, s.Stranger, 1))
			nonce, hash := s.Nonce(s.agent.Address), s.sponsor(s.payment)
			if s.Nonce(s.agent.Address) != nonce {
				s.t.Fatal("the staged call moved the wallet's nonce")
			}
			// Whether the status route then gives the hash, or it has to be found.
			hashless := s.line("done", "success", common.Hash{}, s.payment.Claim())
			for _, lines := range [][]stage.Line{{hashless, s.line("done", "success", hash, nil)}, {hashless}} {
				got := s.check(lines...)
				got.Want(s.t, "done", "confirmed")
				if got.Summary.Total != 1 || got.Summary.Attribution["relayed-calldata"] != 1 {
					s.t.Errorf("summary: %+v", got.Summary)
				}
			}
		},
		"KeeperHub 1840: a reused key replays an old revert": func(s incident) {
			first := s.line("a", "failure", s.sponsor(tooMuch(s)), nil)
			first.Intent = "key"
			replay := first
			replay.ID = "b"
			got := s.check(first, replay)
			got.Want(s.t, "a", "confirmed")
			if got.Summary.Total != 1 {
				s.t.Errorf("a replay made %d executions", got.Summary.Total)
			}
		},
		"KeeperHub PR 2249: a Safe write that failed passes as a success": func(s incident) {
			call, _ := s.SafeCall(s.OwnSafe(s.agent), tooMuch(s), stage.LogFailure)
			s.check(s.line("write", "success", s.Must(s.agent, call), nil)).Want(s.t, "write", "false-positive")
		},
		"raxol PR 409: the bundle succeeds, and the operation reverts": func(s incident) {
			account := s.OwnAccount(s.agent)
			hash := s.Must(stage.Relayer, stage.Bundle(s.operation(account, tooMuch(s))))
			s.checkAs(account.Address, s.Node.URL(), s.line("op", "success", hash, nil)).Want(s.t,
				"op", "false-positive")
		},
		"EigenLayer-AVS PR 774: another operation in the bundle fails": func(s incident) {
			account := s.OwnAccount(s.agent)
			theirs := s.operation(account, tooMuch(s))
			ours := s.Operation(account, stage.Execute(account.Address, s.payment).Data, 1)
			bundle := s.Must(stage.Relayer, stage.Bundle(theirs, ours))
			s.checkAs(account.Address, s.Node.URL(),
				s.line("ours", "success", ours.Hash, nil), s.line("theirs", "success", theirs.Hash, nil),
				s.line("either", "success", bundle, nil),
			).Want(s.t, "ours", "confirmed", "theirs", "false-positive", "either", "unverifiable")
		},
		"wagmi 2461: a Safe's own hash is polled as a transaction's": func(s incident) {
			safe := s.OwnSafe(s.agent)
			call, safeHash := s.SafeCall(safe, s.payment, stage.RevertOnFailure)
			hash := s.Must(stage.Relayer, call)
			got := s.checkAs(safe.Address, s.Node.URL(), s.line("safe", "success", safeHash, s.payment.Claim()))
			got.Want(s.t, "safe", "confirmed")
			if got.Executions[0].LandedTxHash != hash.Hex() {
				s.t.Errorf("landed as %s, want %s", got.Executions[0].LandedTxHash, hash)
			}
		},
		"viem 3875: the transaction is sped up, and the old hash never lands": func(s incident) {
			slow := s.Tx(s.agent, s.payment, 1)
			s.Mine(s.Tx(s.agent, s.payment, 2))
			line := s.line("slow", "pending", slow.Hash(), nil)
			line.Nonce = new(slow.Nonce())
			s.check(line).Want(s.t, "slow", "confirmed")
		},
		"wagmi 3151: a block-not-found error for a mined transaction": func(s incident) {
			line := s.line("mined", "success", s.Must(s.agent, s.payment), nil)
			lagging := testkit.NewProxy(s.t, s.Node.URL())
			refusals := 0
			lagging.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
				if c.Method == "eth_getTransactionReceipt" && refusals < 3 {
					refusals++
					return testkit.Refusal(-32000, "block not found")
				}
				return nil
			}})
			s.checkAs(s.agent.Address, lagging.URL, line).Want(s.t, "mined", "confirmed")
		},
		"facilitator PR 47: a receipt time-out is reported as a failure, and the hash dropped": func(s incident) {
			tx := s.Tx(stage.Relayer, s.AuthorizedTransfer(s.Token, stage.TokenName, s.agent, s.Stranger, 1), 1)
			s.Note(s.Node.Broadcast(tx))
			got := s.check(s.line("settle", "pending", tx.Hash(), nil), s.line("settle", "failure", common.Hash{}, nil))
			got.Want(s.t, "settle", "pending")
			if got.Executions[0].TxHash != tx.Hash().Hex() {
				s.t.Errorf("the hash became %q", got.Executions[0].TxHash)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, _ := testkit.World(t, 1337)
			play(incident{w, t, w.Wallet("agent"), stage.Transfer(w.Token, w.Stranger, stage.Dollar)})
		})
	}
}

// BenchmarkDeadEndpoint is how long check takes to give up, with the default time-outs.
func BenchmarkDeadEndpoint(b *testing.B) {
	record := testkit.Record(b, stage.Line{Status: "success", TxHash: harness.MadeUp("x")})
	gateway, hanging, limited := testkit.NewProxy(b, ""), harness.HangingServer(b), testkit.NewProxy(b, "")
	gateway.Down()
	limited.Set(testkit.Faults{Request: func(w http.ResponseWriter, _ []testkit.Call, _ []byte) bool {
		w.Header().Set("Retry-After", "5")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	}})
	harness.Binary(b)
	for name, url := range map[string]string{
		"refusing": harness.ClosedPort(b), "502": gateway.URL, "hanging": hanging, "429": limited.URL,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				began := time.Now()
				if _, _, code := harness.NewOperator(b).Run("check", record, "--rpc", url); code != 3 {
					b.Fatalf("exit %d after %s", code, time.Since(began))
				}
			}
		})
	}
}
