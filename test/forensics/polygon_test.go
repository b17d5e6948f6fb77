package forensics

import (
	"bytes"
	"fmt"
	"math/big"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/ethereum/go-ethereum/params"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// No state of Polygon's is stored. But its node's own logs quote the balances that they rest on,
// so they can be reproduced, byte for byte, with a callee that only burns as much gas as the real one did.
func withGasBurner(l *testkit.LoneTx) {
	logs := l.Logs()
	feeLog := logs[len(logs)-1].(testkit.Object)
	kept := []any{feeLog}
	if l.Tx["value"] != "0x0" {
		kept = []any{logs[0], feeLog}
	}
	l.SetLogs(kept...)
	l.Change(testkit.Object{"input": "0x", "accessList": []any{}})

	balance := func(log any, field int) *big.Int {
		return new(big.Int).SetBytes(hexutil.MustDecode(log.(testkit.Object)["data"].(string))[32*field:][:32])
	}
	const push0, jumpdest = 0x5f, 0x5b // they cost 2 and 1
	burnt := hexutil.MustDecodeUint64(l.Receipt["gasUsed"].(string)) - params.TxGas
	callee := types.Account{Nonce: 1, Code: append([]byte{push0}, bytes.Repeat([]byte{jumpdest}, int(burnt-2))...)}
	if len(kept) == 2 {
		callee.Balance = balance(logs[0], 2)
	}
	l.State[common.HexToAddress(l.Tx["to"].(string))] = callee
	l.State[common.HexToAddress(l.Tx["from"].(string))] = types.Account{Balance: balance(feeLog, 1)}
	l.State[common.HexToAddress(feeLog["topics"].([]any)[3].(string))] = types.Account{Balance: balance(feeLog, 2)}
}

func TestPolygonsOwnLogsReplay(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join(testkit.Shared(t, "data/txs"), "137-*.json"))
	testkit.Must(t, err)
	verify := func(l *testkit.LoneTx) string {
		number := hexutil.MustDecodeUint64(l.Header["number"].(string))
		_, mismatch, err := newArchive(t, l.Serve(t)).block(number).Verify(t.Context(), 0)
		testkit.Must(t, err)
		return mismatch
	}
	replayed := 0
	for _, file := range files {
		l := testkit.ReadLoneTx(t, strings.TrimSuffix(filepath.Base(file), ".json"))
		const shanghai = 50_523_000
		if hexutil.MustDecodeUint64(l.Header["number"].(string)) < shanghai {
			continue
		}
		withGasBurner(l)
		if mismatch := verify(l); mismatch != "" {
			t.Errorf("%s: %s", filepath.Base(file), mismatch)
		}
		replayed++
		feeLog := l.Logs()[len(l.Logs())-1].(testkit.Object)
		data := hexutil.MustDecode(feeLog["data"].(string))
		data[len(data)-1] ^= 1
		feeLog["data"] = hexutil.Encode(data)
		harness.WantText(t, verify(l), "logs differ")
	}
	if replayed != 15 {
		t.Errorf("%d transactions were tried", replayed)
	}
}

func TestPolygonsCoinHasItsOwnPrice(t *testing.T) {
	t.Parallel()
	gasUSD := func(l *testkit.LoneTx) (usd *float64, trail string) {
		var r struct {
			PnL   struct{ GasUSD *float64 }
			Trail []struct{ Text string }
		}
		harness.NewOperator(t).Decode(&r, 0, "investigate", l.Hash().Hex(), "--rpc", l.Serve(t), "--eth-usd", "3000")
		return r.PnL.GasUSD, fmt.Sprint(r.Trail)
	}
	l := testkit.ReadLoneTx(t, "137-2004f7b5") // it paid 0.02513 POL for gas
	withGasBurner(l)
	usd, trail := gasUSD(l)
	harness.WantText(t, trail, "no price for POL was found")
	if usd != nil {
		t.Errorf("with no pool, the gas is worth $%v", *usd)
	}

	// A pool whose slot0 has 4 USDC for a POL: the square root of 4e6/1e18, times 2^96.
	sqrtPrice := new(big.Int).Div(new(big.Int).Lsh(big.NewInt(2), 96), big.NewInt(1e6))
	code := program.New().Push(sqrtPrice).Push(0).Op(0x52).Return(0, 7*32).Bytes()
	l.State[chains.Known(137).PricePool.Address] = types.Account{Nonce: 1, Code: code}
	usd, trail = gasUSD(l)
	harness.WantText(t, trail, "POL is worth $4.00, from pool")
	if usd == nil || *usd != 0.10 {
		t.Errorf("the gas is worth %v", usd)
	}
}
