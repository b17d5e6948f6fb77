package abi

import (
	"bytes"
	"math/big"
	"reflect"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/testkit/fuzzkit"
)

var layouts = []Types{
	NewTypes("(address,uint256,bytes,uint8,bool)"),
	NewTypes("((address,uint256,bytes)[])"),
	NewTypes("(((address,uint48,bytes)[],address,bytes)[],address)"),
	NewTypes("(bytes1,string,string,uint256,address,bytes32,uint256[])"),
	NewTypes("(address[],bytes[])"),
	NewTypes("((address,uint256),(uint256,bool)[],string)"),
}

// FuzzDecode requires that what decodes is in proportion to its data, and encodes to data that means the same.
func FuzzDecode(f *testing.F) {
	a, data := common.Address{0xa1}, Transfer.Encode(common.Address{0xb2}, 5)
	calls := []any{[]any{a, 1, data}, []any{a, 0, []byte{}}}
	for i, values := range [][]any{
		{a, 7, data, 1, true}, {calls}, {[]any{[]any{calls, a, data}}, a},
		{[1]byte{15}, "USD Coin", "2", 1, a, common.Hash{}, []any{}},
		{[]any{a, a}, []any{data, data}}, {[]any{a, 1}, []any{[]any{2, true}}, "x"},
	} {
		f.Add(uint8(i), layouts[i].Encode(values...))
	}
	f.Add(uint8(2), repeated(300))
	f.Fuzz(func(t *testing.T, layout uint8, data []byte) {
		types := layouts[int(layout)%len(layouts)]
		fuzzkit.Bounded(t, len(data), func() {
			v, ok := types.Decode(data)
			if !ok {
				return
			}
			plain, err := types.args.Pack(v.v.Interface().([]any)...)
			if err != nil || len(plain) > maxGrowth*len(data)+64*32 {
				t.Fatalf("%d bytes encode again as %d (%v)", len(data), len(plain), err)
			}
			if again, ok := types.Decode(plain); !ok || !reflect.DeepEqual(again.v.Interface(), v.v.Interface()) {
				t.Errorf("%v decodes again as %v", v.v, again.v)
			}
		})
	})
}

// repeated is n groups of n operations in layouts[2], in which every offset points at the same one.
func repeated(n int) []byte {
	words := func(numbers ...int) (data []byte) {
		for _, number := range numbers {
			data = append(data, common.BigToHash(big.NewInt(int64(number))).Bytes()...)
		}
		return data
	}
	list := slices.Concat(words(n), bytes.Repeat(words(32*n), n))
	return slices.Concat(words(64, 0), list, words(128, 0, 96, 0), list, words(0, 0, 96, 0))
}

func TestOffsetsMayShareDataWithinReason(t *testing.T) {
	for n, want := range map[int]bool{1: true, 2: true, 300: false} {
		if _, ok := layouts[2].Decode(repeated(n)); ok != want {
			t.Errorf("%d groups of %d decode: %t", n, n, ok)
		}
	}
}

// FuzzContractWords requires that what a contract says of a failure, or of itself, comes out short.
func FuzzContractWords(f *testing.F) {
	text := NewFunc("Error(string)").Encode("AA23 no")
	for _, seed := range [][]byte{
		text, text[4:], panicError.Encode(0x11), NewFunc("ExecuteError(uint256,bytes)").Encode(0, text),
		common.RightPadBytes([]byte("MKR"), 32),
	} {
		f.Add(seed, common.Hash{31: 18}.Bytes())
	}
	f.Fuzz(func(t *testing.T, data, decimalsResult []byte) {
		fuzzkit.Bounded(t, len(data), func() {
			reason := RevertReason(data)
			if (reason == "") != (len(data) == 0) || utf8.RuneCountInString(reason) > maxReasonRunes+3 {
				t.Errorf("the reason is %q", reason)
			}
			symbol, decimals, ok := TokenName(common.Address{1}, decimalsResult, data)
			if ok && (symbol == "" || !utf8.ValidString(symbol) || utf8.RuneCountInString(symbol) > maxSymbolRunes+2 ||
				decimals < 0 || decimals > maxDecimals) {
				t.Errorf("the token is %q, with %d decimals", symbol, decimals)
			}
		})
	})
}

// FuzzSignedBy requires that a signature holds for no digest but its own, and only with its own r.
func FuzzSignedBy(f *testing.F) {
	key, digest := crypto.ToECDSAUnsafe(bytes.Repeat([]byte{1}, 32)), Topic("a message")
	genuine, err := crypto.Sign(digest[:], key)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(digest[:], genuine)
	f.Add(digest[1:], append(genuine[:64:64], genuine[64]+27))
	f.Fuzz(func(t *testing.T, other, signature []byte) {
		holds := SignedBy(crypto.PubkeyToAddress(key.PublicKey), common.BytesToHash(other), signature)
		same := common.BytesToHash(other) == digest
		if (holds && (!same || !bytes.HasPrefix(signature, genuine[:32]))) ||
			(!holds && same && bytes.Equal(signature, genuine)) {
			t.Errorf("%x over %x holds: %t", signature, other, holds)
		}
	})
}
