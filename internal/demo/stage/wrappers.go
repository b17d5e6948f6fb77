package stage

import (
	"math"
	"slices"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"

	"github.com/reckon/reckon/internal/evm/abi"
)

// innerGas is what a wrapper is told to allow the agent's own call.
const innerGas = 400_000

// An Account is an ERC-4337 smart account with one owner.
type Account struct {
	Address, EntryPoint common.Address
	Owner               Wallet
	// Unpacked is for EntryPoint 0.6, and Prefixed for an account that wants an EIP-191 signature.
	Unpacked, Prefixed bool
}

// An Operation is a signed user operation.
type Operation struct {
	Hash    common.Hash
	account Account
	fields  []any
}

func (a Account) layout() string {
	if a.Unpacked {
		return "(address,uint256,bytes,bytes,uint256,uint256,uint256,uint256,uint256,bytes,bytes)"
	}
	return "(address,uint256,bytes,bytes,bytes32,uint256,bytes32,bytes,bytes)"
}

// Execute is the call by which an account makes another.
func Execute(account common.Address, c Call) Call {
	return To(account, "execute(address,uint256,bytes)", c.To, c.Value, c.Data)
}

// Operation signs a user operation with this calldata. skip leaves room for earlier ones in the same bundle.
func (s *Stage) Operation(a Account, callData []byte, skip uint64) Operation {
	nonce := s.View(To(a.EntryPoint, "getNonce(address,uint192)", a.Address, 0)).Big().Uint64() + skip
	pair := func(n uint64) common.Hash {
		half := number(n).FillBytes(make([]byte, 16))
		return common.BytesToHash(slices.Concat(half, half))
	}
	none := []byte{}
	fields := []any{a.Address, nonce, none, callData, pair(innerGas), 50_000, pair(params.GWei), none, none}
	if a.Unpacked {
		fee := uint64(params.GWei)
		fields = []any{a.Address, nonce, none, callData, innerGas, innerGas, 50_000, fee, fee, none, none}
	}
	hash := s.View(To(a.EntryPoint, "getUserOpHash("+a.layout()+")", fields))
	digest := hash
	if a.Prefixed {
		digest = common.BytesToHash(accounts.TextHash(hash[:]))
	}
	fields[len(fields)-1] = a.Owner.Sign(digest)
	return Operation{hash, a, fields}
}

// Bundle is what a bundler sends to the operations' EntryPoint.
func Bundle(ops ...Operation) Call {
	var list []any
	for _, op := range ops {
		list = append(list, op.fields)
	}
	a := ops[0].account
	return To(a.EntryPoint, "handleOps("+a.layout()+"[],address)", list, common.Address{0xfe})
}

// A Safe has one owner.
type Safe struct {
	Address common.Address
	Owner   Wallet
}

// A SafeMode is how a Safe makes its call.
type SafeMode int

// The modes.
const (
	RevertOnFailure SafeMode = iota
	LogFailure
	DelegateCall
)

// SafeCall signs a Safe transaction, and returns it with the Safe's own hash for it.
func (s *Stage) SafeCall(safe Safe, c Call, mode SafeMode) (Call, common.Hash) {
	const params = "address,uint256,bytes,uint8,uint256,uint256,uint256,address,address"
	operation, gas := 0, 0
	switch mode {
	case LogFailure:
		gas = innerGas
	case DelegateCall:
		operation = 1
	}
	args := []any{c.To, c.Value, c.Data, operation, gas, 0, 0, common.Address{}, common.Address{}}
	nonce := s.View(To(safe.Address, "nonce()")).Big()
	hash := s.View(To(safe.Address, "getTransactionHash("+params+",uint256)", append(slices.Clone(args), nonce)...))
	return To(safe.Address, "execTransaction("+params+",bytes)", append(args, safe.Owner.Sign(hash))...), hash
}

// AsModule is how an enabled module has a Safe make a call.
func AsModule(safe common.Address, c Call) Call {
	return To(safe, "execTransactionFromModule(address,uint256,bytes,uint8)", c.To, c.Value, c.Data, 0)
}

// MultiSend packs calls for a Safe to run by DelegateCall.
func MultiSend(library common.Address, calls ...Call) Call {
	var packed []byte
	for _, c := range calls {
		value := common.BigToHash(number(c.Value))
		length := common.BigToHash(number(uint64(len(c.Data))))
		packed = slices.Concat(packed, []byte{0}, c.To[:], value[:], length[:], c.Data)
	}
	return To(library, "multiSend(bytes)", packed)
}

// forwarderName is the EIP-712 name that a staged forwarder must be deployed with.
const forwarderName = "Staged forwarder"

const requestLayout = "(address,address,uint256,uint256,uint48,bytes,bytes)"

// A Request is a signed ERC-2771 request.
type Request struct {
	forwarder common.Address
	value     uint64
	fields    []any
}

// Request signs a call for a forwarder.
func (s *Stage) Request(forwarder common.Address, w Wallet, c Call) Request {
	nonce := s.View(To(forwarder, "nonces(address)", w.Address)).Big()
	domain := abi.Domain{Name: forwarderName, Version: "1", ChainID: s.ChainID, Contract: forwarder}
	signature := w.Sign(domain.Digest(abi.HashStruct(
		"ForwardRequest(address from,address to,uint256 value,uint256 gas,uint256 nonce,uint48 deadline,bytes data)",
		w.Address, c.To, number(c.Value), number(innerGas), nonce, number(math.MaxUint32), c.Data)))
	return Request{forwarder, c.Value, []any{w.Address, c.To, c.Value, innerGas, math.MaxUint32, c.Data, signature}}
}

// Forward relays one request, and reverts if it fails.
func Forward(r Request) Call {
	call := To(r.forwarder, "execute("+requestLayout+")", r.fields)
	call.Value = r.value
	return call
}

// ForwardBatch relays requests, and carries on when one fails or is invalid.
func ForwardBatch(requests ...Request) Call {
	var list []any
	var value uint64
	for _, r := range requests {
		list = append(list, r.fields)
		value = value + r.value
	}
	call := To(requests[0].forwarder, "executeBatch("+requestLayout+"[],address)", list, common.Address{0xfe})
	call.Value = value
	return call
}

const authorizationCall = "transferWithAuthorization(address,address,uint256,uint256,uint256,bytes32,"

// AuthorizedTransfer is an EIP-3009 payment, for a facilitator to send. name is the token's.
func (s *Stage) AuthorizedTransfer(
	token common.Address, name string, payer Wallet, to common.Address, amount uint64,
) Call {
	args, signature := s.authorization(token, name, Account{Address: payer.Address, Owner: payer}, to, amount)
	r, v := common.Hash(signature), signature[64]
	return To(token, authorizationCall+"uint8,bytes32,bytes32)", append(args, v, r, common.Hash(signature[32:]))...)
}

// AuthorizedByAccount is AuthorizedTransfer from a smart account, whose signature does not recover to it.
func (s *Stage) AuthorizedByAccount(
	token common.Address, name string, payer Account, to common.Address, amount uint64,
) Call {
	args, signature := s.authorization(token, name, payer, to, amount)
	return To(token, authorizationCall+"bytes)", append(args, signature)...)
}

func (s *Stage) authorization(
	token common.Address, name string, payer Account, to common.Address, amount uint64,
) ([]any, []byte) {
	nonce := common.BigToHash(s.Salt())
	domain := abi.Domain{Name: name, Version: "2", ChainID: s.ChainID, Contract: token}
	const transferType = "TransferWithAuthorization(address from,address to,uint256 value," +
		"uint256 validAfter,uint256 validBefore,bytes32 nonce)"
	signature := payer.Owner.Sign(domain.Digest(abi.HashStruct(transferType,
		payer.Address, to, number(amount), number(0), number(math.MaxUint32), nonce)))
	return []any{payer.Address, to, amount, 0, math.MaxUint32, nonce}, signature
}

// Aggregate batches calls through Multicall3.
func Aggregate(mayFail bool, calls ...Call) Call {
	var list []any
	var value uint64
	for _, c := range calls {
		list = append(list, []any{c.To, mayFail, c.Value, c.Data})
		value = value + c.Value
	}
	call := To(Multicall, "aggregate3Value((address,bool,uint256,bytes)[])", list)
	call.Value = value
	return call
}
