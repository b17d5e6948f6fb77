package txhash

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/reckon/reckon/internal/testkit"
)

// fill writes out $A, $B and $K, and $0 for the zero hash.
var fill = strings.NewReplacer("$A", "0x"+strings.Repeat("a1", 32), "$B", "0x"+strings.Repeat("b2", 32),
	"$K", "0x"+strings.Repeat("C3", 32), "$0", "0x"+strings.Repeat("0", 64)).Replace

func asText(text string) []byte {
	result, _ := json.Marshal(map[string]any{"content": []any{map[string]string{"type": "text", "text": fill(text)}}})
	return result
}

// describe gives each pick as its first digit, its chain and any status.
func describe(picks []Pick) string {
	var list []string
	for _, p := range picks {
		list = append(list, strings.TrimSpace(fmt.Sprintf("%c@%d %s", p.Hash.Hex()[2], p.ChainID, p.Status)))
	}
	return strings.Join(list, ", ")
}

func TestPicks(t *testing.T) {
	for _, c := range []struct{ tool, args, text, want string }{
		{"WalletActionProvider_native_transfer", "", "Transferred 1 ETH to 0x12\nTransaction hash: $A", "a@5"},
		{
			"ERC20ActionProvider_transfer",
			"", "Transferred 1 of USDC (0x12) to 0x34.\nTransaction hash for the transfer: $A", "a@5",
		},
		{"run", "", "**Transaction Hash:**\n`$A`", "a@5"},
		{"run", "", "Transaction submitted with hash $A.", "a@5"},
		{"run", "", "Included in block 5, tx $A", "a@5"},
		{"run", "", "Approval tx: $A\nSwap tx: $B", "a@5, b@5"},
		{"run", "", "Transaction hashes:\n- $A\n- $B", "a@5, b@5"},
		{"pay", "", "Sent! Hash: $A", "a@5"},
		{"eth_sendRawTransaction", "", "$A\n", "a@5"},
		{"signAndSendTransaction", "", `{"hash":"$A"}`, "a@5"},
		{"get_quote_and_swap", "", `{"data":{"hash":"$A"}}`, "a@5"},
		{"run", "", `{"tx":{"hash":"$A"}}`, "a@5"},
		{"run", "", `{"TXHash":"$A","approve_tx_hash":"$B"}`, "a@5, b@5"},
		{"send_transactions", "", `{"txHashes":["$A","$B","$A"]}`, "a@5, b@5"},
		{
			"transfer", "",
			`{"receipt":{"blockHash":"$B","transactionHash":"$A","logs":[{"topics":["$K"],"data":"$K"}]}}`, "a@5",
		},
		{"transfer", "", `{"userOpHash":"$B","transactionHash":"$A"}`, "a@5"},
		{"transfer", "", `{"userOpHash":"$B"}`, "b@5 pending"},
		{"transfer", "", "Safe transaction hash: $B", "b@5 pending"},

		// The chain.
		{"run", `{"chain":"base"}`, "Done: [view](https://sepolia.basescan.org/tx/$A).", "a@84532"},
		{"run", "", `{"txHash":"$A","url":"https://arbiscan.io/tx/$A"}`, "a@42161"},
		{"run", `{"network":"base"}`, `{"txHash":"$A"}`, "a@8453"},
		{"bridge", `{"network":"base"}`, `[{"txHash":"$A","chainId":10},{"txHash":"$B","chainId":"0x1"}]`, "a@10, b@1"},
		{"run", `{"network":"atlantis"}`, `{"txHash":"$A"}`, "a@0"},
		{"run", "", `{"txHash":"$A","chainId":18446744073709551615}`, "a@0"},

		// The status.
		{"transfer", "", `{"txHash":"$A","status":"reverted"}`, "a@5 failure"},
		{"transfer", "", `{"success":false,"data":{"txHash":"$A"}}`, "a@5 failure"},
		{"transfer", "", `{"txHash":"$A","status":"submitted"}`, "a@5 pending"},
		{"transfer", "", "Error transferring: timed out. Transaction hash: $A", "a@5 failure"},
		{"swap", "", "Approval tx $A confirmed, swap tx $B reverted", "a@5, b@5 failure"},

		// Not a transaction's hash.
		{"create_wallet", "", "$K", ""},
		{"create_wallet", "", `{"privateKey":"$K"}`, ""},
		{"transfer_key", "", "$K", ""},
		{"mint_api_token", "", "$K", ""},
		{"pay", "", "Private key for the transaction: $K", ""},
		{"pay", "", "Sent the transaction.\n$K", ""},
		{"pay", "", "Transaction hash: $A\n$K", "a@5"},
		{"pay", "", `{"txHash":"$K","secret":"$K"}`, ""},
		{"pay", "", "Transaction block hash: $B, storage slot $K, topic: $K", ""},
		{"pay", "", `{"block":{"hash":"$B"},"order":{"hash":"$K"},"messageHash":"$A"}`, ""},
		{"transfer", "", `{"hash":"$B","parentHash":"$K"}`, ""},
		{"write_file", "", `{"hash":"$B"}`, ""},
		{"submit_order", "", "Hash: $B", ""},
		{"keccak", "", `{"hash":"$K"}`, ""},
		{"pay", "", "Transaction: $A00", ""},
		{"pay", "", `{"txHash":"$0"}`, ""},
		{"pay", "", "https://etherscan.io/block/$B", ""},

		// Not this call's deed.
		{"get_transaction", "", `{"transactionHash":"$A"}`, ""},
		{"eth_getLogs", "", `[{"transactionHash":"$A"}]`, ""},
		{"get_swap_quote", "", `{"txHash":"$A"}`, ""},
		{"swap_status", "", `{"txHash":"$A"}`, ""},
		{"wallet_transactions", "", `[{"txHash":"$A"}]`, ""},
		{"sign_transaction", "", `{"txHash":"$A"}`, ""},
		{"run", `{"q":"$K"}`, `{"txHash":"$K"}`, ""},
		{"speed_up", `{"tx":"$A"}`, "Transaction $A is now tx $B", "b@5"},
		{"pay", "", `{"txHash":"$A","previousTxHash":"$B","history":[{"txHash":"$K"}]}`, "a@5"},
	} {
		call := Call{Tool: c.tool, Args: []byte(fill(c.args)), ChainID: 5}
		if got := describe(call.In(asText(c.text))); got != c.want {
			t.Errorf("%s answers %q: picked %q, want %q", c.tool, c.text, got, c.want)
		}
		if json.Valid([]byte(c.text)) {
			if got := describe(call.In([]byte(fill(`{"structuredContent":` + c.text + `}`)))); got != c.want {
				t.Errorf("%s answers with the structure %s: picked %q, want %q", c.tool, c.text, got, c.want)
			}
		}
	}
}

func TestSendsOverrulesTheName(t *testing.T) {
	got := describe(Call{Tool: "get_execution_status", Sends: true}.In(asText(`{"hash":"$A","key":"$K"}`)))
	if got != "a@0" {
		t.Errorf("picked %q", got)
	}
}

func TestWhatIsCalledAKeyIsNeverPicked(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{
		"tx", "Transaction hash", "hashes", ": ", " ", ", ", "\n", "$K", "$A", "https://etherscan.io/tx/$K ", `"`, "{",
	}), 0, 8)
	testkit.Check(t, 2000, func(t *rapid.T) {
		text := strings.Join(pieces.Draw(t, "before"), "") + " private key: $K " +
			strings.Join(pieces.Draw(t, "after"), "")
		if got := describe(Call{Tool: "transfer", Sends: true}.In(asText(text))); strings.Contains(got, "c@") {
			t.Fatalf("picked %s from %q", got, text)
		}
	})
}
