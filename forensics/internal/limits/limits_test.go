package limits

import (
	"bytes"
	"fmt"
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
)

var someone = common.Address{1}

func v2Swap(in, least int) []byte {
	return abi.NewFunc("swapExactTokensForTokens(uint256,uint256,address[],address)").Encode(in,
		least, []any{}, someone)
}

func universal(commands string, inputs ...any) []byte {
	return executes[0].Encode([]byte(commands), inputs)
}

func TestRead(t *testing.T) {
	swap := func(limit int) []byte { return abi.NewTypes("(address,uint256,uint256)").Encode(someone, 1000, limit) }
	key := []any{someone, someone, 500, 10, someone}
	single := abi.NewTypes("(((address,address,uint256,uint256,address),bool,uint256,uint256,bytes))")
	path := abi.NewTypes("((address,bytes[],uint256,uint256))")
	v4 := func(action byte, params []byte) []byte { return v4Plan.Encode([]byte{action}, []any{params}) }
	for _, c := range []struct {
		name string
		data []byte
		want string
	}{
		{"by the parameter's name", v2Swap(1000, 950), "false 950"},
		{"a split route", multicalls[0].Encode([]any{v2Swap(600, 570), v2Swap(400, 380)}), "false 950"},
		{"the ether that was sent", swapEtherForExact.Encode(5, []any{}, someone, 0), "true 77"},
		{"an exact output", universal("\x09", swap(1050)), "true 1050"},
		{"a payout after a fee", universal("\x00\x06\x04", swap(0), swap(25), swap(940)), "false 940"},
		{
			"v4, one pool", universal("\x10",
				v4(v4ExactInSingle, single.Encode([]any{key, true, 1000, 950, []byte{}}))), "false 950",
		},
		{"v4, a path", universal("\x10", v4(v4ExactIn, path.Encode([]any{someone, []any{}, 1000, 950}))), "false 950"},
		{"a command that is cut short", universal("\x00", []byte{1}), "none"},
		{"a transfer", abi.Transfer.Encode(someone, 5), "none"},
	} {
		got := "none"
		if l := Read(c.data, big.NewInt(77)); l != nil {
			got = fmt.Sprint(l.OnInput, " ", l.Amount)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestOnlyTheLimitIsLifted(t *testing.T) {
	if data := v2Swap(1000, 950); !bytes.Equal(Read(data, nil).Lifted(data), v2Swap(1000, 1)) {
		t.Error("the limit stayed")
	}
	if data := v2Swap(1000, 1000); Read(data, nil).Lifted(data) != nil {
		t.Error("an input of the same amount was changed too")
	}
}
