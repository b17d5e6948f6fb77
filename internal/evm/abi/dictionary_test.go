package abi

import (
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/math"

	"github.com/reckon/reckon/internal/render/show"
)

var alice, bob = common.Address{0xa1}, common.Address{0xb0}

func named(a common.Address) string {
	if a == alice {
		return "alice"
	}
	return show.Short(a)
}

func dictionaryOf(lines ...string) Dictionary {
	d := Dictionary{given: index{}}
	for _, line := range lines {
		d.given.add(parseDeclaration(line))
	}
	return d
}

func TestShippedSignaturesAreSound(t *testing.T) {
	for _, signatures := range shipped() {
		s := signatures[0]
		if err := s.check(); err != nil || len(s.types()) != len(s.Inputs) {
			t.Errorf("%s: %v", s.shape, err)
		}
		if len(signatures) > 1 {
			t.Errorf("%s and %s collide", s.shape, signatures[1].shape)
		}
	}
}

func TestCallsInWords(t *testing.T) {
	d := dictionaryOf(
		"function note(string _text, bytes32 ref, bool, int8 delta)",
		"function pay(address[] to, (uint8,bytes)[] parts, bytes memo)",
		"function open((address owner, (uint256 low, uint256 high) range) terms)",
	)
	note := NewFunc("note(string,bytes32,bool,int8)")
	pay := NewFunc("pay(address[],(uint8,bytes)[],bytes)")
	settle := NewFunc("execute((address,address,uint256),bytes[],bytes32)")
	crowd := slices.Repeat([]any{bob}, 500)
	for want, data := range map[string][]byte{
		"transferOwnership(newOwner: alice)":        NewFunc("transferOwnership(address)").Encode(alice),
		"approve(spender: 0xb000…0000, value: max)": Approve.Encode(bob, math.MaxBig256),
		"approve(spender: alice, value: 1.000e+45)": Approve.Encode(alice, math.BigPow(10, 45)),
		"transfer(to: alice, value: 5)":             append(Transfer.Encode(alice, 5), "a wallet's own suffix"...),
		"open(owner: alice, range: (low: 1, high: 2))": NewFunc("open((address,(uint256,uint256)))").Encode(
			[]any{alice, []any{1, 2}}),
		"execute(recipient: alice, buyToken: 0xb000…0000, minAmountOut: 5, …)": settle.Encode(
			[]any{alice, bob, 5}, []any{make([]byte, 64)}, common.Hash{})[:300],
		"multicall(data: [transfer(…), 0x01, 40 bytes])": NewFunc("multicall(bytes[])").Encode(
			[]any{Transfer.Encode(alice, 5), []byte{1}, make([]byte, 40)}),
		`note(text: "hi\", to: bob\x1b[2J", ref: alice, true, delta: -3)`: note.Encode(
			"hi\", to: bob\x1b[2J", AddressTopic(alice), true, -3),
		`note(text: "` + strings.Repeat("é", 40) + `…", ref: 0x0100…0000, false, …)`: note.Encode(
			strings.Repeat("é", 5000), common.Hash{1}, false, 0),
		"pay(to: [alice], parts: [1 item], memo: 0x)": pay.Encode(
			[]any{alice}, []any{[]any{1, []byte{}}}, []byte{}),
		"pay(to: [" + strings.Repeat("0xb000…0000, ", 5) + "…], …)": pay.Encode(crowd, []any{}, []byte{}),
	} {
		if got, known := d.Call(data, named); got != want || !known {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for _, data := range [][]byte{nil, {0xa9}, Transfer.Selector, Transfer.Encode(alice, 5)[:60], {1, 2, 3, 4}} {
		if got, known := d.Call(data, named); known {
			t.Errorf("%x is read as %s", data, got)
		}
	}
}

func TestEventsInWords(t *testing.T) {
	d := dictionaryOf(
		"event Named(string indexed name, uint8 size)",
		"event Paid(address indexed to, uint256 amount)",
		"event Paid(address to, uint256 indexed amount)",
	)
	five, large := common.Hash{31: 5}, common.Hash{1}
	paid := Topic("Paid(address,uint256)")
	for _, c := range []struct {
		topics []common.Hash
		data   []byte
		want   string
	}{
		{[]common.Hash{Topic("Staked(address,uint256)"), AddressTopic(alice)}, five[:],
			"Staked(user: alice, amount: 5)"},
		{[]common.Hash{TransferTopic, {}, AddressTopic(alice)}, five[:],
			"Transfer(from: 0x0000…0000, to: alice, value: 5)"},
		{[]common.Hash{TransferTopic, {}, AddressTopic(alice), five}, nil,
			"Transfer(from: 0x0000…0000, to: alice, tokenId: 5)"},
		{[]common.Hash{Topic("Named(string,uint8)"), large}, five[:], "Named(name: 0x0100…0000, size: 5)"},
		{[]common.Hash{paid, AddressTopic(alice)}, large[:], "Paid(to: alice, amount: 4.523e+74)"},
		{[]common.Hash{paid, large}, AddressTopic(alice).Bytes(), "Paid(to: alice, amount: 4.523e+74)"},
		{[]common.Hash{paid, AddressTopic(alice)}, five[:], ""}, // either could be the address
		{[]common.Hash{TransferTopic, {}, {}}, nil, ""},
		{nil, five[:], ""},
	} {
		if got, known := d.Event(c.topics, c.data, named); got != c.want || known != (c.want != "") {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestCollidingSelectors(t *testing.T) {
	// These two, and burn(uint256), are well-known collisions.
	spoof, twin := "function gasprice_bit_ether(int128 price)", "function collate_propagate_storage(bytes16 slot)"
	transferFrom := TransferFrom.Encode(alice, bob, 5)
	burn := NewFunc("burn(uint256)")
	for _, c := range []struct {
		given []string
		data  []byte
		want  string
	}{
		{[]string{spoof}, transferFrom, "transferFrom(from: alice, to: 0xb000…0000, value: 5)"},
		{[]string{spoof}, NewFunc("gasprice_bit_ether(int128)").Encode(big.NewInt(7)), "gasprice_bit_ether(price: 7)"},
		{[]string{"function burn(uint256 tokenId)"}, burn.Encode(5), "burn(tokenId: 5)"},
		{[]string{twin}, burn.Encode(5), "burn(value: 5)"},
		{[]string{twin}, burn.Encode(0), "collate_propagate_storage(slot: 0x0000…0000)"},
		{[]string{twin, "function burn(uint256 shares)"}, burn.Encode(0), ""},
	} {
		if got, _ := dictionaryOf(c.given...).Call(c.data, named); got != c.want {
			t.Errorf("with %q: got %q, want %q", c.given, got, c.want)
		}
	}
}

const soldOut = `[{"type":"constructor","inputs":[]},
	{"type":"error","name":"SoldOut","inputs":[{"name":"id","type":"uint8"}]}]`

func folderOf(t testing.TB, files map[string]string) string {
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestLoadTakesEachForm(t *testing.T) {
	library := `{"abi":[{"type":"function","name":"f","inputs":[{"name":"k","type":"Lib.Kind"}]}]}`
	folder := folderOf(t, map[string]string{
		"bare.json":                          soldOut,
		"out/Shop.sol/Shop.json":             `{"abi":` + soldOut + `,"bytecode":{"object":"0x"}}`,
		"out/Lib.sol/Lib.json":               library,
		"out/build-info/1.json":              "not even JSON",
		"artifacts/c/Shop.sol/Shop.json":     `{"_format":"hh-sol-artifact-1","abi":` + soldOut + `}`,
		"artifacts/c/Shop.sol/Shop.dbg.json": `{"_format":"hh-sol-dbg-1","buildInfo":"../1.json"}`,
		"artifacts/holders.json":             `["0x01", 2]`,
		"artifacts/notes.txt":                "[",
	})
	if err := os.Symlink("out", filepath.Join(folder, "link")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"bare.json", "out/Shop.sol/Shop.json", "out", "artifacts", "link", "."} {
		d, err := Load([]string{filepath.Join(folder, path)})
		if got := d.Revert(NewFunc("SoldOut(uint8)").Encode(1), named); err != nil || got != "SoldOut(1)" {
			t.Errorf("%s gives %q: %v", path, got, err)
		}
	}
}

func TestLoadSaysWhatIsWrong(t *testing.T) {
	input := func(param string) string { return `[{"name":"f","inputs":[` + param + `]}]` }
	for text, want := range map[string]string{
		"":                                      "it has no ABI",
		"contract Shop {}":                      "it is not JSON, at byte 0",
		soldOut[:50]:                            "it is not JSON",
		`{"name":"shop"}`:                       "it has no ABI",
		`{"abi":5}`:                             "it has no ABI",
		`[]`:                                    "it has no function, event or error",
		`[{"type":"book"}]`:                     "it has no function, event or error",
		`[{"name":"pay\u001b[2J"}]`:             `"pay\x1b[2J" is not a name`,
		input(`{"type":"money"}`):               `function f: "money" is not an ABI type`,
		input(`{"type":"uint7"}`):               `function f: "uint7" is not an ABI type`,
		input(`{"type":"tuple[]"}`):             "a tuple has no components",
		input(`{"type":"bool[99][99]"}`):        "more than 4096 items",
		input(`{"type":"bool","name":"a, to"}`): "is not a name for a parameter",
	} {
		path := filepath.Join(folderOf(t, map[string]string{"a.json": text}), "a.json")
		_, err := Load([]string{path})
		if err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
	for path, want := range map[string]string{
		"missing.json": "missing.json: no such file",
		folderOf(t, map[string]string{"package.json": "{}"}):                    "has the project been built?",
		folderOf(t, map[string]string{"a.json": soldOut, "b.json": `{"abi":[`}): "b.json: it is not JSON",
	} {
		if _, err := Load([]string{path}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", path, err, want)
		}
	}
}

// FuzzWords requires that any declaration and any bytes give a short line, with no control in it.
func FuzzWords(f *testing.F) {
	f.Add("string[]", "bytes", layouts[2].Encode([]any{}, alice))
	f.Add("tuple[2]", "function", make([]byte, 128))
	f.Add("tuple", "bytes[]", repeated(3))
	f.Fuzz(func(t *testing.T, outer, inner string, data []byte) {
		p := param{Name: "p", Type: outer, Fields: []param{{Type: inner}, {Type: "int24"}}}
		declared := declaration{Kind: kindFunction, Name: "f", Inputs: []param{p}}
		if declared.check() != nil {
			return
		}
		d := Dictionary{given: index{}}
		d.given.add(declared)
		text, _ := d.Call(slices.Concat(newSignature(declared).key.id[:4], data), named)
		if utf8.RuneCountInString(text) > 600 || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
			t.Errorf("it reads %q", text)
		}
	})
}
