// Package contracts holds the bytecode of the demo's own contracts, compiled
// from the Solidity beside it.
package contracts

import (
	_ "embed"
	"sync"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"
)

//go:generate npm ci --ignore-scripts --no-audit --no-fund
//go:generate go run compile.go

//go:embed bytecode.json
var bytecode []byte

// A Contract is code to deploy, and the code that deploying it leaves.
type Contract struct {
	Creation hexutil.Bytes `json:"creation"`
	Runtime  hexutil.Bytes `json:"runtime"`
}

var all = sync.OnceValue(func() (byName map[string]Contract) {
	if err := json.Unmarshal(bytecode, &byName); err != nil {
		panic(err)
	}
	return byName
})

// Named returns a contract by its Solidity name.
func Named(name string) Contract {
	contract, ok := all()[name]
	if !ok {
		panic("contracts: no contract " + name)
	}
	return contract
}
