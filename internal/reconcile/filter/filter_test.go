package filter

import (
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/reconcile"
)

var (
	now      = time.Date(2026, 12, 1, 10, 0, 0, 0, time.UTC)
	landlord = common.HexToAddress("0xabcd000000000000000000000000000000001234")
	// imitation has the same ends.
	imitation = common.HexToAddress("0xabcd999999999999999999999999999999991234")
	context   = Context{Names: map[common.Address]string{landlord: "The Landlord"}, Now: now}
)

func sample() []engine.Row {
	row := func(chainID uint64, e reconcile.Execution, r reconcile.Result, ack *triage.Ack) engine.Row {
		return engine.Row{Case: reconcile.Case{Execution: &e, Result: &r}, ChainID: chainID, Ack: ack}
	}
	pay := func(to common.Address) *reconcile.Claim {
		return &reconcile.Claim{To: to, Token: common.Address{0x70}, Amount: big.NewInt(1)}
	}
	return []engine.Row{
		row(8453, reconcile.Execution{
			ID: "a", Action: "Pay RENT to Zoë", Time: now.Add(-time.Hour), TxHash: common.Hash{0x34, 0xd5},
			Claim: pay(landlord), Status: "success",
		},
			reconcile.Result{
				Particulars: &reconcile.Particulars{Explanation: &reconcile.Explanation{}},
				Verdict:     reconcile.Confirmed, Attribution: &reconcile.Attribution{
					Via: "safe", Method: "relayed-logs", Agent: common.Address{0xee},
				},
			}, nil),
		row(1, reconcile.Execution{
			ID: "b", Action: "rent: pay", Time: now.Add(-48 * time.Hour), Claim: pay(imitation), Status: "success",
		},
			reconcile.Result{
				Particulars: &reconcile.Particulars{Explanation: &reconcile.Explanation{}}, Verdict: reconcile.Phantom,
			}, &triage.Ack{Note: triage.Note{Note: "Ticket 88"}}),
		row(8453, reconcile.Execution{ID: "c", Error: "open sesame", Status: "failure"},
			reconcile.Result{
				Particulars: &reconcile.Particulars{Explanation: &reconcile.Explanation{}},
				Verdict:     reconcile.FalseNegative, Block: 1, Landed: common.Hash{0x99},
				Attribution: &reconcile.Attribution{Via: "erc-4337", Strength: reconcile.Indicated},
			}, nil),
	}
}

func matches(text string) string {
	keep, err := Parse(text, context)
	if err != nil {
		return err.Error()
	}
	ids := ""
	for _, row := range sample() {
		if keep == nil || keep(&row) {
			ids += row.Execution.ID
		}
	}
	return ids
}

func TestFilters(t *testing.T) {
	for text, want := range map[string]string{
		"": "abc", "verdict:": "abc", "!": "abc", "rent pay": "ab", `"pay rent"`: "a", `"rent: p`: "b", "ZOË": "a",
		"!rent": "c", "ticket": "b",
		"verdict:phantom": "b", "VERDICT:false,conf": "ac", "!verdict:ph": "ac", "status:fail": "c", "via:safe": "a",
		"via:4337": "c", "via:none": "b", "method:logs": "a",
		"acked": "b", "!acked": "ac", "open": "c", `"open"`: "c", "divergent !acked": "c", "is:indicated": "c",
		"note:88": "b", "id:B": "b",
		"chain:base": "ac", "chain:1,8453": "abc", "since:2h": "ac", "since:3d": "abc", "until:2026-11-30": "bc",
		"since:2026-12-01T09:30:00Z": "c",
		"to:landlord":                "a", "landlord": "a", "to:0xabcd": "ab", "to:0xabcd…1234": "ab",
		"to:" + landlord.Hex(): "a",
		"agent:0xee":           "a", "token:0x70": "ab",
		"0x34d5": "a", "tx:0x99": "c", "https://basescan.org/tx/" + common.Hash{0x34, 0xd5}.Hex(): "a",
		"0x" + strings.Repeat("0", 70):                                  "",
		"verdict:phantom via:safe to:0xabcd chain:base since:2h !acked": "",
	} {
		if got := matches(text); got != want {
			t.Errorf("%q keeps %q, want %q", text, got, want)
		}
	}
	for text, want := range map[string]string{
		"colour:red":  `"colour" is no field: give one of agent, cause`,
		"verdict:bad": `verdict: "bad" is none of confirmed, `, "since:soon": `since: "soon" is neither`,
		"since:9999999w": "is neither", "chain:atlantis": "unknown chain", "to:nobody": "a name from the config",
		"tx:xyz": "give a hash", "is:red": "give acked, divergent",
	} {
		if got := matches(text); !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
