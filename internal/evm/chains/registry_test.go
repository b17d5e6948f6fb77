package chains

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"
)

func TestEveryRowIsWhole(t *testing.T) {
	hash := common.Hash{1}
	for _, row := range builtIn {
		if id, err := ParseID(row.Name); id != row.ID {
			t.Errorf("%s is read as %d: %v", row.Name, id, err)
		}
		if _, err := ParseFamily(string(row.Family)); err != nil {
			t.Errorf("%s: %v", row.Name, err)
		}
		if row.Wrapped != (common.Address{}) && row.Tokens[row.Wrapped].Decimals != CoinDecimals {
			t.Errorf("%s: the wrapped coin is not among its tokens", row.Name)
		}
		if row.PricePool != (Pool{}) && !row.Tokens[row.PricePool.Stablecoin].Dollar {
			t.Errorf("%s: the price pool has no stablecoin", row.Name)
		}
		for _, explorer := range row.Explorers {
			if _, id, _ := ParseTx(explorer + "/tx/" + hash.Hex()); id != row.ID {
				t.Errorf("a link to %s is read as chain %d", explorer, id)
			}
		}
	}
}
