package hashes

import (
	"slices"
	"strings"
	"testing"
)

var value = "0x" + strings.Repeat("ab", 32)

func TestLabels(t *testing.T) {
	for want, labels := range map[Kind][]string{
		Transaction: {"Transaction hash: ", "block=7 txHash=", `{"tx_hash":"`, "private tx ", "bought MONKEY, tx "},
		Operation:   {"userOpHash=", "Safe transaction hash: "},
		Implied:     {"payment sent ", "mined in block 7: "},
		SomeHash:    {"hash=", "ok, hash is "},
		Other:       {"blockHash=", "new block ", "order hash: ", `"topics":["`},
		Secret:      {"PRIVATE_KEY=", "private key hex=", "signing key for tx: ", "SIGNERKEY ", "pk: "},
		Unknown:     {"", "memo=", "paymentId="},
	} {
		for _, label := range labels {
			if found := Scan(label + value); len(found) != 1 || KindOf(found[0].Words) != want {
				t.Errorf("%q gives %v, want the kind %d", label, found, want)
			}
		}
	}
}

func TestWords(t *testing.T) {
	got := Words("TXHash user_opHash TXs 4337ok")
	if !slices.Equal(got, strings.Fields("tx hash user op hash txs ok")) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyARunOfTheExactLengthIsFound(t *testing.T) {
	for start := range 130 {
		for size, want := range map[int]int{63: -1, 64: start, 65: -1, 128: -1} {
			if got := IndexHex(strings.Repeat("z", start)+strings.Repeat("a", size)+" z", 64); got != want {
				t.Errorf("%d digits at %d give %d", size, start, got)
			}
		}
	}
}

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"sent " + value + " on":                   "sent 0x… on",
		"GET https://me:pw@rpc.test/v2/abc?k=1 x": "GET https://rpc.test x",
		"bad apiKey=abc more":                     "bad apiKey …",
		"access_token: abc":                       "access …",
		"private tx for token USDC":               "private tx for token USDC",
	} {
		if got := Redact(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
