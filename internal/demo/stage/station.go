package stage

import (
	"math"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/holiman/uint256"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/rpc"
)

const (
	callType = "Call(address to,uint256 value,bytes data)"
	callList = "(address,uint256,bytes)[]"
)

// Sponsored is the wallet's calls as a relayer sends them to the gas station.
func (s *Stage) Sponsored(w Wallet, calls ...Call) Call {
	name, params, args, authorizations := s.order(w, calls)
	call := To(Station, name+"(address,"+params+")", append([]any{w.Address}, args...)...)
	call.Authorizations = authorizations
	return call
}

// Delegated is the wallet's calls as a sponsor sends them straight to its EIP-7702 code.
func (s *Stage) Delegated(w Wallet, calls ...Call) Call {
	name, params, args, authorizations := s.order(w, calls)
	call := To(w.Address, name+"("+params+")", args...)
	call.Authorizations = authorizations
	return call
}

// SponsoredAfterApproval is Sponsored for a call that an allowance goes before.
func (s *Stage) SponsoredAfterApproval(w Wallet, token, spender common.Address, amount uint64, c Call) Call {
	const orderType = "ApproveThenExecute(uint128 nonce,uint32 deadline," +
		"address erc20Contract,address spender,uint256 approveAmount,address to,uint256 value,bytes data)"
	header, authorizations := s.orderHeader(w, orderType, token, spender, number(amount), c.To, number(c.Value), c.Data)
	call := To(Station, "approveThenExecute(address,address,uint256,address,address,uint256,bytes)",
		w.Address, c.To, c.Value, token, spender, amount, slices.Concat(header, c.Data))
	call.Authorizations = authorizations
	return call
}

func (s *Stage) order(w Wallet, calls []Call) (name, params string, args []any, _ []types.SetCodeAuthorization) {
	if len(calls) == 1 {
		c := calls[0]
		const orderType = "Execution(uint128 nonce,uint32 deadline,address to,uint256 value,bytes data)"
		header, authorizations := s.orderHeader(w, orderType, c.To, number(c.Value), c.Data)
		return "execute", "address,uint256,bytes", []any{c.To, c.Value, slices.Concat(header, c.Data)}, authorizations
	}
	hashes := []byte{}
	for _, c := range calls {
		hashes = append(hashes, abi.HashStruct(callType, c.To, number(c.Value), c.Data).Bytes()...)
	}
	const batchType = "BatchExecution(uint128 nonce,uint32 deadline,Call[] calls)" + callType
	header, authorizations := s.orderHeader(w, batchType, hashes)
	return "executeBatch", callList + ",bytes", []any{tuples(calls), header}, authorizations
}

// orderHeader signs an order. A wallet's first also needs an authorization, to take on the delegate's code.
func (s *Stage) orderHeader(w Wallet, typeText string, fields ...any) ([]byte, []types.SetCodeAuthorization) {
	nonce, deadline := s.View(To(w.Address, "nonce()")).Big(), big.NewInt(math.MaxUint32)
	domain := abi.Domain{Name: "TKGasDelegate", Version: "1.1", ChainID: s.ChainID, Contract: w.Address}
	signature := w.Sign(domain.Digest(abi.HashStruct(typeText, append([]any{nonce, deadline}, fields...)...)))
	header := slices.Concat(signature, nonce.FillBytes(make([]byte, 16)), deadline.Bytes())

	var code hexutil.Bytes
	s.Do(rpc.GetCode(&code, w.Address, rpc.Latest))
	if len(code) > 0 {
		return header, nil
	}
	return header, s.Authorize(w, Delegate)
}

// Authorize is the wallet's EIP-7702 consent to run a contract's code, for someone else to send.
func (s *Stage) Authorize(w Wallet, code common.Address) []types.SetCodeAuthorization {
	nonce := s.Nonce(w.Address)
	unsigned := types.SetCodeAuthorization{ChainID: *uint256.NewInt(s.ChainID), Address: code, Nonce: nonce}
	authorization, err := types.SignSetCode(w.key, unsigned)
	s.Note(err)
	return []types.SetCodeAuthorization{authorization}
}

func withAuthorizations(tx *types.DynamicFeeTx, list []types.SetCodeAuthorization) *types.SetCodeTx {
	return &types.SetCodeTx{
		ChainID:   uint256.MustFromBig(tx.ChainID),
		Nonce:     tx.Nonce,
		To:        *tx.To,
		Value:     uint256.MustFromBig(tx.Value),
		Data:      tx.Data,
		Gas:       tx.Gas,
		GasTipCap: uint256.MustFromBig(tx.GasTipCap),
		GasFeeCap: uint256.MustFromBig(tx.GasFeeCap),
		AuthList:  list,
	}
}

func number(n uint64) *big.Int { return new(big.Int).SetUint64(n) }

func tuples(calls []Call) (list []any) {
	for _, c := range calls {
		list = append(list, []any{c.To, c.Value, c.Data})
	}
	return list
}
