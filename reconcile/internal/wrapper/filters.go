package wrapper

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// Traces selects the events that a relayed action of the wallet would leave.
// Anyone can emit these, so each is a lead and no more.
func Traces(wallet common.Address) []chains.Filter {
	named := []common.Hash{abi.AddressTopic(wallet)}
	return []chains.Filter{
		{Topics: [][]common.Hash{{abi.TransferTopic, abi.ApprovalTopic, executedForward, authorizationUsed, moduleSuccess, moduleFailure}, named}},
		{Topics: [][]common.Hash{{userOperationEvent}, nil, named}},
		{Addresses: []common.Address{wallet}, Topics: [][]common.Hash{{safeSuccess, safeFailure, moduleSuccess, moduleFailure}}},
	}
}

// Operations selects the events of user operations with these hashes.
func Operations(entryPoints []common.Address, hashes []common.Hash) chains.Filter {
	return chains.Filter{Addresses: entryPoints, Topics: [][]common.Hash{{userOperationEvent}, hashes}}
}

// SafeTransactions selects those of these Safes, or of all. It cannot select by
// hash, which older Safes do not index.
func SafeTransactions(safes []common.Address) chains.Filter {
	return chains.Filter{Addresses: safes, Topics: [][]common.Hash{{safeSuccess, safeFailure}}}
}

// OwnHash is the hash that a user operation's or a Safe's event knows its action by, or zero.
func OwnHash(l chains.Log) common.Hash {
	if l.Is(userOperationEvent, 4) {
		return l.Topics[1]
	}
	return safeHash(Log{Log: l})
}
