//go:build interop

package forensics

import (
	"encoding/json"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rlp"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// v2Pairs makes each pair with a factory of its own, since a factory makes only one for two tokens.
func v2Pairs(t *testing.T, w *stage.World) func(stage.Market) stage.Market {
	text, err := os.ReadFile(filepath.Join(harness.Peers, "@uniswap/v2-core/build/UniswapV2Factory.json"))
	testkit.Must(t, err)
	var compiled struct{ Bytecode string }
	testkit.Must(t, json.Unmarshal(text, &compiled))
	return func(m stage.Market) stage.Market {
		factory := w.Deploy(stage.Deployer, common.FromHex(compiled.Bytecode), "(address)", stage.Deployer.Address)
		m.Pool = create(w, stage.To(factory, "createPair(address,address)", m.Cash, m.Goods))
		w.FillPair(m)
		return m
	}
}

func create(w *stage.World, call stage.Call) common.Address {
	made := common.BytesToAddress(w.View(call).Bytes())
	call.Gas = 8_000_000
	w.Must(stage.Deployer, call)
	return made
}

func provide(m stage.Market, ticks int64, amount int64) stage.Call {
	return stage.To(m.Router, "provide(address,int24,int128)", m.Pool, big.NewInt(ticks), big.NewInt(amount))
}

func TestInteropCausesOnUniswapV2(t *testing.T) {
	t.Parallel()
	w := harness.StartAnvil(t, time.Now().Add(-time.Hour))
	stageCauses(t, w, v2Pairs(t, w))
}

func TestInteropCausesOnUniswapV3(t *testing.T) {
	t.Parallel()
	w := harness.StartAnvil(t, time.Now().Add(-time.Hour))
	newPool := func(m stage.Market) stage.Market {
		factory := w.Deploy(stage.Deployer, harness.Artifact(t,
			"@uniswap/v3-core/artifacts/contracts/UniswapV3Factory.sol/UniswapV3Factory.json"), "()")
		m.Pool, m.V3 = create(w, stage.To(factory, "createPool(address,address,uint24)", m.Cash, m.Goods, 3000)), true
		w.Must(stage.Deployer, stage.To(m.Pool, "initialize(uint160)", new(big.Int).Lsh(big.NewInt(1), 96)))
		w.Must(w.Admit(m, stage.NewWallet("provider")), provide(m, 60_000, stage.Depth))
		return m
	}
	b := stageCauses(t, w, newPool)
	m := newPool(b.base)
	b.want("benefited A1 0:jit 2:jit", 1, txs(
		b.tx(b.searcher, provide(m, 600, 10*stage.Depth), 0), b.tx(b.trader, m.Buy(2000*dollars, 0), 0),
		b.tx(b.searcher, provide(m, 600, -10*stage.Depth), 1)))
}

func TestInteropADepositAheadOfTheTrade(t *testing.T) {
	t.Parallel()
	w := harness.StartAnvil(t, time.Now().Add(-time.Hour), "--network", "optimism")
	m := v2Pairs(t, w)(w.NewMarket())
	b := bazaar{
		World: w, t: t, trader: w.Admit(m, stage.NewWallet("trader")), user: w.Admit(m, stage.NewWallet("user")),
	}
	// The deposit is itself a trade, so the replay is right only if it runs.
	earlier := m.Buy(6000*dollars, 0)
	deposit, err := rlp.EncodeToBytes([]any{
		common.Hash{1}, b.user.Address, earlier.To, big.NewInt(1e18), new(big.Int), uint64(1_000_000),
		false, earlier.Data,
	})
	testkit.Must(t, err)
	testkit.Must(t,
		w.Node.(harness.Anvil).Call("eth_sendRawTransaction", hexutil.Bytes(append([]byte{0x7e}, deposit...))))
	b.want("earlier-trade A2/B1 0:earlier-trade", 0, txs(b.tx(b.trader, m.Buy(2000*dollars, 0), 0)))
}

func TestInteropAnvilServesSlotsInBulk(t *testing.T) {
	t.Parallel()
	w := harness.StartAnvil(t, time.Now().Add(-time.Hour))
	m := v2Pairs(t, w)(w.NewMarket())
	trade := w.Must(w.Admit(m, stage.NewWallet("trader")), m.Buy(10*dollars, 0))
	proxy := testkit.NewProxy(t, w.Node.URL())
	inBulk := investigate(harness.NewOperator(t), trade, proxy.URL)
	few := proxy.Counts()["eth_getStorageAt"]
	proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		if c.Method == "eth_call" {
			return testkit.Refusal(-32602, "too many arguments, want at most 2")
		}
		return nil
	}})
	oneByOne := investigate(harness.NewOperator(t), trade, proxy.URL)
	many := proxy.Counts()["eth_getStorageAt"]
	if !inBulk.ReplayVerified || !reflect.DeepEqual(inBulk, oneByOne) || few >= many {
		t.Errorf("after %d slots: %+v\nand after %d: %+v", few, inBulk, many, oneByOne)
	}
}
