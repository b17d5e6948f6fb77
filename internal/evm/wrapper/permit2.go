package wrapper

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/orders"
	"github.com/reckon/reckon/internal/render/show"
)

const viaPermit2 = "permit2"

var permit2Route = Route{Via: viaPermit2, CarrierRole: "Permit2"}

// permit2 is a transfer that its owner signed for Permit2, which logs nothing for one, or an allowance
// that it signed. x402 settles through it for tokens that have no EIP-3009.
var permit2 = descriptor{
	name:            "Permit2",
	routes:          []Route{permit2Route},
	decodeCall:      decodePermitTransfer,
	decodeLog:       decodePermitEvent,
	events:          []event{{topic: permitEvent, wallet: inTopic1, successOnly: true}},
	sweptByTransfer: true,
}

var (
	permit2Contract = common.HexToAddress("0x000000000022D473030F116dDEE9F6B43aC78BA3")
	// x402Proxies are the spenders for the exact and the up-to schemes.
	x402Proxies = addresses("0x402085c248EeA27D92E8b30b2C58ed07f9E20001", "0x4020A4f3b7b90ccA423B9fabCc0CE57C6C240002")

	permitEvent = abi.Topic("Permit(address,address,address,uint160,uint48,uint48)")
)

const (
	// A permit is ((token, amount), nonce, deadline), and its details are (to, amount).
	singleTransfer = "((address,uint256),uint256,uint256),(address,uint256),address"
	batchTransfer  = "((address,uint256)[],uint256,uint256),(address,uint256)[],address"

	exactParams = "((address,uint256),uint256,uint256),address,(address,uint256),bytes"
	uptoParams  = "((address,uint256),uint256,uint256),uint256,address,(address,address,uint256),bytes"
	// tokenPermit is the EIP-2612 approval of Permit2 that may go first.
	tokenPermit = "(uint256,uint256,bytes32,bytes32,uint8)"

	tokenPermissionsType = "TokenPermissions(address token,uint256 amount)"
	exactWitnessType     = "Witness(address to,uint256 validAfter)"
	uptoWitnessType      = "Witness(address to,address facilitator,uint256 validAfter)"
)

var (
	singleTransfers = []abi.Func{
		abi.NewFunc("permitTransferFrom(" + singleTransfer + ",bytes)"),
		abi.NewFunc("permitWitnessTransferFrom(" + singleTransfer + ",bytes32,string,bytes)"),
	}
	batchTransfers = []abi.Func{
		abi.NewFunc("permitTransferFrom(" + batchTransfer + ",bytes)"),
		abi.NewFunc("permitWitnessTransferFrom(" + batchTransfer + ",bytes32,string,bytes)"),
	}
	exactSettlements = []abi.Func{
		abi.NewFunc("settle(" + exactParams + ")"),
		abi.NewFunc("settleWithPermit(" + tokenPermit + "," + exactParams + ")"),
	}
	uptoSettlements = []abi.Func{
		abi.NewFunc("settle(" + uptoParams + ")"),
		abi.NewFunc("settleWithPermit(" + tokenPermit + "," + uptoParams + ")"),
	}
)

// A permit is what an owner lets a spender take once. Those of a batch share a nonce and a deadline.
type permit struct {
	token                   common.Address
	amount, nonce, deadline *big.Int
}

const permitSize = 4 * common.HashLength

// permitAt reads a permit from the start of data, which must hold one.
func permitAt(data []byte) permit {
	word := func(i int) *big.Int { return common.Hash(data[i*common.HashLength:]).Big() }
	return permit{token: common.BigToAddress(word(0)), amount: word(1), nonce: word(2), deadline: word(3)}
}

func permitOrder(owner common.Address, nonce *big.Int) common.Hash {
	return crypto.Keccak256Hash(permit2Contract[:], owner[:], common.BigToHash(nonce).Bytes())
}

// A witness is what else the owner signed. Its type is the end of the message's, and empty for none.
type witness struct {
	typeText string
	hash     common.Hash
}

// A signedTransfer is a use of permits.
type signedTransfer struct {
	owner, spender common.Address
	permits        []permit
	isBatch        bool
	witness        witness
	signature      []byte
	// calls has a token transfer for each permit that is used.
	calls []*Call
}

func (s *signedTransfer) add(signed, permitted abi.Value, to common.Address, amount *big.Int) {
	token := permitted.At(0).Address()
	s.permits = append(s.permits, permit{token, permitted.At(1).Int(), signed.At(1).Int(), signed.At(2).Int()})
	if amount.Sign() > 0 || !s.isBatch {
		s.calls = append(s.calls, &Call{To: token, Value: new(big.Int), Data: abi.Transfer.Encode(to, amount)})
	}
}

// readDirectTransfer reads a spender's call to Permit2 itself.
func readDirectTransfer(f frame) (s signedTransfer) {
	args, isSingle := decodeAny(f.Data, singleTransfers...)
	if !isSingle {
		args, s.isBatch = decodeAny(f.Data, batchTransfers...)
		if !s.isBatch {
			return s
		}
	}
	signed, items := args.At(0), args.Items()
	permitted, details := []abi.Value{signed.At(0)}, []abi.Value{args.At(1)}
	if s.isBatch {
		permitted = signed.At(0).Items()
		details = args.At(1).Items()
	}
	if len(permitted) != len(details) {
		return s
	}
	for i, detail := range details {
		s.add(signed, permitted[i], detail.At(0).Address(), detail.At(1).Int())
	}
	s.owner = args.At(2).Address()
	s.spender = f.caller
	s.signature = items[len(items)-1].Bytes()
	if len(items) == 6 {
		s.witness = witness{args.At(4).Text(), args.At(3).Hash()}
	}
	return s
}

// readSettlement reads a facilitator's call to one of x402's spenders.
func readSettlement(f frame) (s signedTransfer) {
	args, isExact := decodeAny(f.Data, exactSettlements...)
	if !isExact {
		var isUpto bool
		args, isUpto = decodeAny(f.Data, uptoSettlements...)
		if !isUpto {
			return s
		}
	}
	// The last arguments are the same in every form.
	items := args.Items()
	slices.Reverse(items)
	s.signature = items[0].Bytes()
	s.owner = items[2].Address()
	s.spender = f.To
	terms, to := items[1], items[1].At(0).Address()
	const witnessField = "Witness witness)" + tokenPermissionsType
	if isExact {
		s.add(items[3], items[3].At(0), to, items[3].At(0).At(1).Int())
		s.witness = witness{witnessField + exactWitnessType, abi.HashStruct(exactWitnessType, to, terms.At(1).Int())}
		return s
	}
	s.add(items[4], items[4].At(0), to, items[3].Int())
	hash := abi.HashStruct(uptoWitnessType, to, terms.At(1).Address(), terms.At(2).Int())
	s.witness = witness{witnessField + uptoWitnessType, hash}
	return s
}

func decodePermitTransfer(t *Tree, f frame) []*Action {
	s, role := readSettlement(f), "x402 proxy"
	if f.To == permit2Contract {
		s = readDirectTransfer(f)
		role = "Permit2"
	}
	if len(s.calls) == 0 {
		return nil
	}
	a := t.unloggedAction(f, role, s.owner, s.calls)
	a.Via = viaPermit2
	a.Order = permitOrder(s.owner, s.permits[0].nonce)
	a.Terms = orders.Permit(permit2Contract, s.owner, s.permits[0].nonce, s.permits[0].deadline)
	isLogged := len(t.freeTransfers(f.logs, func(x transfer) bool {
		return x.from == s.owner && slices.ContainsFunc(s.calls, func(c *Call) bool { return c.To == x.asset })
	})) > 0
	// A sibling may have logged the transfer, so a success is left for the steps to settle.
	if a.Outcome == Unknown && !isLogged {
		a.Outcome = Failed
		a.OutcomeSource = "no token of the permit logged a transfer from its owner"
	}
	a.Undelivered = a.Outcome == Failed
	a.Proof = t.permitProof(f, s, isLogged)
	return []*Action{a}
}

func (t *Tree) permitProof(f frame, s signedTransfer, isLogged bool) Proof {
	isKnown := f.To == permit2Contract || slices.Contains(x402Proxies, f.To)
	// Where the contract has no code, a call to it succeeds, and another call may have logged the transfer.
	hasRun := f.outcome == Succeeded && isLogged && f.Call == t.Root.Calls[0]
	switch {
	case !t.isAgent(s.owner):
	case isKnown && hasRun:
		return proof(RelayedCalldata, Proven,
			"Permit2 accepted the agent's signature for spender %s, and the token logged the transfer",
			show.Name(s.spender))
	case t.signs(s.owner, t.permitDigest(s.permits, s.isBatch, s.spender, s.witness), s.signature):
		return proof(RelayedCalldata, Proven,
			"the Permit2 signature is the agent's, and is bound to spender %s", show.Name(s.spender))
	}
	return proof(RelayedCalldata, Named,
		"the permit names the agent as owner, but no signature of its own binds it to %s", show.Name(s.spender))
}

// permitDigest is what an owner signs. There must be at least one permit.
func (t *Tree) permitDigest(permits []permit, isBatch bool, spender common.Address, w witness) common.Hash {
	var hashes []byte
	for _, p := range permits {
		hashes = append(hashes, abi.HashStruct(tokenPermissionsType, p.token, p.amount).Bytes()...)
	}
	fields := []any{common.Hash(hashes), spender, permits[0].nonce, permits[0].deadline}
	var batch, list, witnessed string
	if isBatch {
		batch, list = "Batch", "[]"
		fields[0] = hashes
	}
	end := ")" + tokenPermissionsType
	if w.typeText != "" {
		witnessed, end = "Witness", ","+w.typeText
		fields = append(fields, w.hash)
	}
	typeText := fmt.Sprintf(
		"Permit%s%sTransferFrom(TokenPermissions%s permitted,address spender,uint256 nonce,uint256 deadline%s",
		batch, witnessed, list, end)
	domain := abi.HashStruct("EIP712Domain(string name,uint256 chainId,address verifyingContract)",
		[]byte("Permit2"), new(big.Int).SetUint64(t.env.ChainID), permit2Contract)
	return abi.Digest(domain, abi.HashStruct(typeText, fields...))
}

// decodePermitEvent reads a signed allowance that someone else brought, with what was then taken under it.
func decodePermitEvent(t *Tree, around []Log, event Log) *Action {
	if !event.Is(permitEvent, 4) {
		return nil
	}
	owner := event.Party(1)
	if event.Address != permit2Contract {
		t.rejectEmitter(event, owner, "Permit2")
		return nil
	}
	for a := range t.Root.All() {
		if a.Actor == owner && a.Fill != nil {
			return nil // it is the means of an order
		}
	}
	a := &Action{
		Actor: owner, Via: viaPermit2, Carrier: permit2Contract, Outcome: Succeeded, picked: true,
		Proof: proof(RelayedLogs, Proven,
			"log %d is Permit2's Permit, for an allowance that the agent signed", event.Index),
	}
	// One signature can set the allowances of several tokens.
	var tokens []common.Address
	for _, l := range around {
		if l.Address == permit2Contract && l.Is(permitEvent, 4) && l.Party(1) == owner {
			t.used[l.Index] = true
			a.Logs = append(a.Logs, l)
			tokens = append(tokens, l.Party(2))
		}
	}
	_, after := splitAt(around, a.Logs[0])
	isPermitted := func(x transfer) bool { return x.from == owner && slices.Contains(tokens, x.asset) }
	t.pick(a, t.freeTransfers(after, isPermitted))
	return a
}
