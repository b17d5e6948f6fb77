// Package gate decides what an agent may send. This file is all of the decision: it
// does no I/O, and whatever sends a transfer takes a [Permit], which only [Policy.Vet] fills in.
package gate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxProposal is the most bytes that a proposal may have.
const MaxProposal = 4096

// Native stands in for a token's address where the asset is the chain's own coin.
var Native common.Address

// A Policy lists what is allowed. The zero value allows nothing.
type Policy struct {
	Chains     []uint64
	Recipients []common.Address
	Limits     map[common.Address]Limit
	// MaxFee is the most wei that a local key may offer for one transaction's gas.
	MaxFee *big.Int
}

// A Limit is an asset's ceilings, in base units.
type Limit struct{ PerAction, PerDay *big.Int }

// Spent is, by asset, all that has gone out within a day or still may.
type Spent map[common.Address]*big.Int

// A Transfer is all that an agent can do.
type Transfer struct {
	ChainID   uint64
	Asset, To common.Address
	Amount    *big.Int
}

// A Permit is a transfer that has passed the gate.
type Permit struct {
	transfer Transfer
	maxFee   *big.Int
}

// MaxFee is a copy of the policy's.
func (p *Permit) MaxFee() *big.Int { return new(big.Int).Set(p.maxFee) }

// Transfer is a copy of what is permitted.
func (p *Permit) Transfer() Transfer {
	t := p.transfer
	t.Amount = new(big.Int).Set(t.Amount)
	return t
}

// Vet permits a proposal, or says why not.
func (p Policy) Vet(proposal []byte, spent Spent) (*Permit, error) {
	t, err := Read(proposal)
	if err != nil {
		return nil, err
	}
	limit, limited := p.Limits[t.Asset]
	switch {
	case !slices.Contains(p.Chains, t.ChainID):
		return nil, fmt.Errorf("chain %d is not among the policy's chains", t.ChainID)
	case !slices.Contains(p.Recipients, t.To):
		return nil, fmt.Errorf("%#x is not among the policy's recipients", t.To)
	case !limited && t.Asset == Native:
		return nil, errors.New("the policy has no limits.native")
	case !limited:
		return nil, fmt.Errorf("the policy has no limits for the token %#x", t.Asset)
	case t.Amount.Cmp(limit.PerAction) > 0:
		return nil, fmt.Errorf("%v is over the ceiling of %v for an action", t.Amount, limit.PerAction)
	case t.Amount.Cmp(p.Left(t.Asset, spent)) > 0:
		const text = "%v is over the %v that is left of the ceiling of %v for a day"
		return nil, fmt.Errorf(text, t.Amount, p.Left(t.Asset, spent), limit.PerDay)
	}
	return &Permit{t, cmp.Or(p.MaxFee, new(big.Int))}, nil
}

// Left is what remains of a limited asset's ceiling for the day.
func (p Policy) Left(asset common.Address, spent Spent) *big.Int {
	left := new(big.Int).Set(p.Limits[asset].PerDay)
	if used := spent[asset]; used != nil && left.Sub(left, used).Sign() < 0 {
		return new(big.Int)
	}
	return left
}

// Read parses a proposal, and permits nothing. It takes each kind's own fields,
// spelled exactly and given once, and nothing else.
func Read(proposal []byte) (t Transfer, err error) {
	var fields map[string]jsontext.Value
	if len(proposal) > MaxProposal {
		return t, fmt.Errorf("a proposal has at most %d bytes", MaxProposal)
	}
	err = json.Unmarshal(proposal, &fields)
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return t, errors.New("a field is given twice")
	}
	if err != nil || fields == nil {
		return t, errors.New("a proposal is one JSON object")
	}
	// take removes a field, and is its string or else "".
	take := func(name string) (text string) {
		_ = json.Unmarshal(fields[name], &text) // "" is never valid
		delete(fields, name)
		return text
	}
	var faults [4]error
	if t.ChainID, err = strconv.ParseUint(string(fields["chainId"]), 10, 53); err != nil {
		faults[0] = errors.New(`"chainId" must be a whole number`)
	}
	delete(fields, "chainId")
	t.To, faults[1] = Address(`"to"`, take("to"))
	switch take("kind") {
	case "native.transfer":
		t.Amount, faults[2] = Amount(`"value"`, take("value"))
	case "erc20.transfer":
		t.Amount, faults[2] = Amount(`"amount"`, take("amount"))
		t.Asset, faults[3] = Address(`"token"`, take("token"))
	default:
		// An allowance or a call could move funds later, where no ceiling counts them.
		return t, errors.New(`"kind" must be "native.transfer" or "erc20.transfer"`)
	}
	if len(fields) > 0 {
		unknown := slices.Sorted(maps.Keys(fields))
		return t, fmt.Errorf("%.30q is no field of this kind of proposal", unknown[0])
	}
	for _, fault := range faults {
		if fault != nil {
			return t, fault
		}
	}
	if t.Amount.Sign() == 0 {
		return t, errors.New("the amount must be above 0")
	}
	return t, nil
}

var (
	addressShape = regexp.MustCompile(`^0x[0-9a-fA-F]{40}$`)
	amountShape  = regexp.MustCompile(`^(0|[1-9][0-9]{0,77})$`)
)

// Address reads one that is in lower case, or has a right checksum.
func Address(name, text string) (common.Address, error) {
	a := common.HexToAddress(text)
	switch {
	case !addressShape.MatchString(text):
		return a, fmt.Errorf("%s must be an address: 0x and 40 hex digits", name)
	case text != strings.ToLower(text) && text != a.Hex():
		return a, fmt.Errorf("%s has a wrong checksum, so a digit may be mistyped", name)
	case a == common.Address{}:
		return a, fmt.Errorf("%s is the zero address", name)
	}
	return a, nil
}

// Amount reads base units.
func Amount(name, text string) (*big.Int, error) {
	n, _ := new(big.Int).SetString(text, 10)
	if !amountShape.MatchString(text) || n.BitLen() > 256 {
		return nil, fmt.Errorf("%s must be base units, as a string of decimal digits", name)
	}
	return n, nil
}
