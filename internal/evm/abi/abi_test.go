package abi

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"
)

func TestRevertReason(t *testing.T) {
	text := NewFunc("Error(string)").Encode("AA23 no")
	for _, c := range []struct {
		data []byte
		want string
	}{
		{nil, ""},
		{text, `"AA23 no"`},
		{text[:40], "custom error 0x08c379a0"},
		{panicError.Encode(0x11), "panic: arithmetic underflow or overflow"},
		{
			NewFunc("ERC20InsufficientBalance(address,uint256,uint256)").Encode(common.Address{0xab}, 1, 2),
			"ERC20InsufficientBalance(0xab00…0000, 1, 2)",
		},
		{
			NewFunc("FailedOpWithRevert(uint256,string,bytes)").Encode(0, "AA23 reverted", text),
			`FailedOpWithRevert(0, "AA23 reverted", "AA23 no")`,
		},
		{[]byte{0xde, 0xad}, "custom error 0xdead"},
	} {
		if got := RevertReason(c.data); got != c.want {
			t.Errorf("RevertReason(%x) = %q, want %q", c.data, got, c.want)
		}
	}
}

func TestNestedValuesRoundTrip(t *testing.T) {
	f := NewFunc("f((address,uint8,bytes)[],bool)")
	args, ok := f.Decode(f.Encode([]any{[]any{common.Address{1}, 7, []byte("x")}}, true))
	if !ok {
		t.Fatal("it did not decode")
	}
	first := args.At(0).Items()[0]
	if first.At(0).Address() != (common.Address{1}) || first.At(1).Int().Cmp(big.NewInt(7)) != 0 ||
		string(first.At(2).Bytes()) != "x" || !args.At(1).Bool() {
		t.Errorf("got %v", args)
	}
	if _, ok := f.Decode(f.Selector); ok {
		t.Error("a bare selector decoded")
	}
}
