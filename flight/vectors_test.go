package flight

import (
	"bytes"
	"fmt"
	"math/big"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/flight/internal/merkle"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/testkit"
)

func readShared(t *testing.T, path string, into any) {
	text, err := os.ReadFile(testkit.Shared(t, "data/"+path))
	must(t, err)
	must(t, json.Unmarshal(text, into, json.MatchCaseInsensitiveNames(true)))
}

func TestRFC6962Vectors(t *testing.T) {
	var roots struct{ LeavesHex, RootHexBySize []string }
	readShared(t, "rfc6962/roots.json", &roots)
	var leaves []common.Hash
	for size, want := range roots.RootHexBySize {
		if got := merkle.New(leaves).Root(); got != common.HexToHash(want) {
			t.Errorf("the root of %d leaves is %s, want %s", size, got, want)
		}
		if size < len(roots.LeavesHex) {
			leaves = append(leaves, merkle.Leaf(common.FromHex(roots.LeavesHex[size])))
		}
	}

	var cases []struct {
		LeafIdx, TreeSize uint64
		Root, LeafHash    []byte
		Proof             [][]byte
		WantErr           bool
		File              string
	}
	readShared(t, "rfc6962/inclusion.json", &cases)
	checked := 0
	for _, c := range cases {
		var hashes []common.Hash
		for _, h := range append([][]byte{c.Root, c.LeafHash}, c.Proof...) {
			// A proof's JSON refuses a hash of any other length.
			if text, _ := hexutil.Bytes(h).MarshalText(); new(common.Hash).UnmarshalText(text) == nil {
				hashes = append(hashes, common.Hash(h))
			}
		}
		refused := len(hashes) != 2+len(c.Proof)
		if !refused {
			checked++
			refused = merkle.Check(hashes[1], c.LeafIdx, c.TreeSize, hashes[2:], hashes[0]) != nil
		}
		if refused != c.WantErr {
			t.Errorf("%s: refused is %t", c.File, refused)
		}
	}
	t.Logf("%d cases, of which %d reach the tree", len(cases), checked)
	if len(cases) != 98 {
		t.Error("want 98 cases")
	}
}

func TestEIP712Vectors(t *testing.T) {
	var mail struct {
		StructHash, DomainSeparator, Digest, R, S common.Hash
		Signer                                    common.Address
		V                                         byte
	}
	readShared(t, "eip712/mail.json", &mail)
	const person = "Person(string name,address wallet)"
	message := abi.HashStruct("Mail(Person from,Person to,string contents)"+person,
		abi.HashStruct(person, []byte("Cow"), mail.Signer), abi.HashStruct(person, []byte("Bob"),
			common.HexToAddress(strings.Repeat("b", 40))), []byte("Hello, Bob!"))
	signature, err := signDigest(abi.Digest(mail.DomainSeparator, message),
		crypto.ToECDSAUnsafe(crypto.Keccak256([]byte("cow"))))
	must(t, err)
	if message != mail.StructHash || !bytes.Equal(signature, append(append(mail.R[:], mail.S[:]...), mail.V)) {
		t.Errorf("the mail hashes to %s, and is signed as %x", message, signature)
	}
	must(t, signedBy(mail.Signer, mail.Digest, signature))

	// A header has none of their arrays, so what applies is each domain, and each digest.
	var cases []struct {
		Name    string
		Domain  map[string]any
		Encoded hexutil.Bytes
		Digest  common.Hash
	}
	readShared(t, "eip712/typed-data.json", &cases)
	for _, c := range cases {
		var members []string
		var values []any
		for _, member := range []string{
			"string name", "string version", "uint256 chainId", "address verifyingContract", "bytes32 salt",
		} {
			kind, name, _ := strings.Cut(member, " ")
			if v := c.Domain[name]; v != nil {
				number, _ := v.(float64)
				text, _ := v.(string)
				members, values = append(members, member), append(values, map[string]any{
					"string": []byte(text), "uint256": big.NewInt(int64(number)), "address": common.HexToAddress(text),
					"bytes32": common.HexToHash(text),
				}[kind])
			}
		}
		separator := abi.HashStruct("EIP712Domain("+strings.Join(members, ",")+")", values...)
		if got := abi.Digest(separator, crypto.Keccak256Hash(c.Encoded)); got != c.Digest {
			t.Errorf("%s: the digest is %s, want %s", c.Name, got, c.Digest)
		}
	}
	if len(cases) != 130 {
		t.Errorf("%d cases, want 130", len(cases))
	}
}

// TestTheFormatPageIsTrue builds the page's log again, and looks for each value there.
func TestTheFormatPageIsTrue(t *testing.T) {
	at, dir := time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC), t.TempDir()
	w := writer(t, dir, Options{})
	var want []string
	for seq, e := range []Entry{
		{Clear: Clear{Kind: ModelCall, Name: "plan"}, Prompt: []byte(`"Pay Zoë"`)},
		{Clear: Clear{Name: "quote", Status: Failure}},
		{Clear: Clear{
			Name: "pay", TxHash: common.Hash(bytes.Repeat([]byte{0xab}, 32)), ChainID: 84532,
		}, Prompt: []byte(`"Pay Zoë"`), Args: []byte(`{"invoice":41}`),
			Claim: []byte(`{"kind":"native.transfer","to":"0x2222222222222222222222222222222222222222","value":"1000"}`)},
		{Clear: Clear{Name: "wait", Status: Pending}},
	} {
		e.Time = at.Add(time.Duration(seq) * 1250 * time.Millisecond)
		s, err := e.draft(at)
		for i := range s.salts {
			s.salts[i] = Salt(bytes.Repeat([]byte{byte(16*seq + i)}, len(Salt{})))
		}
		steps := []Step{s}
		_, err2 := w.write(steps, []Stub{s.stub()})
		must(t, err)
		must(t, err2)
		must(t, w.syncTo(uint64(seq+1)))
		want = append(want, steps[0].Hash.Hex())
		if seq >= 2 {
			_, err = w.Seal()
			must(t, err)
		}
	}
	anchored(t, w.Log())
	d, err := w.Log().Disclose(2, Prompt, Result, Claim)
	must(t, err)
	personal, err := sign(d.Batch.Header, EIP191, keyOf(1))
	must(t, err)
	text, err := json.Marshal(d, json.Deterministic(true), jsontext.WithIndent("  "))
	must(t, err)
	want = append(want, domainSeparator.Hex(), d.Batch.ID().Hex(), personal.Signature.String(),
		epochLeaf(d.Batch.ID()).Hex(), SchemaUID().Hex(), string(text))

	page, err := os.ReadFile("../docs/flight-format.md")
	must(t, err)
	for i, value := range want {
		if !bytes.Contains(page, []byte(value)) {
			t.Errorf("the page lacks value %d:\n%s", i, value)
		}
	}
	block := regexp.MustCompile("(?s)```json\n(.*?)```").FindSubmatch(page)
	if block == nil || fmt.Sprint(accepts(block[1])) != "true" {
		t.Error("the page's disclosure does not verify")
	}
}
