package reconcile

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// claimKinds lists every kind of claim. To add one, write its claimKind in a file of its own, and add it here.
// Records are read, judged and exported by this list.
var claimKinds = []claimKind{
	nativeTransfer,
	tokenTransfer,
	tokenApproval,
	contractCall,
	nativeReceive,
	tokenReceive,
}

// A claimKind is all that reckon knows of one kind of claim. Its functions are given only claims that have
// the fields that it requires.
type claimKind struct {
	name   ClaimKind
	fields []ClaimField

	// check compares a claim with an action, of which at least one step did not fail.
	check func(*Claim, activity) finding
	// askedFor reports whether a step's calldata asks for what is claimed, whatever came of it.
	askedFor func(*Claim, *step) bool
	// describe words the claim in the past tense, as in "sent 5 USDC to hosting".
	describe func(*judgement, *Claim) string

	// aboutCalls is set if it claims a call, and not what moved. A result then shows the action's calls beside it.
	aboutCalls bool
	// needsInnerValue is set if native value that a contract passes on can bear it out. Finding that takes a replay.
	needsInnerValue bool
	// aboutIncome is set if it claims a payment to the agent, which somebody else may have made.
	aboutIncome bool
}

// A ClaimKind is a kind of effect that an execution can claim.
type ClaimKind string

// ClaimKinds lists the kinds that can be judged. A claim of any other is unverifiable.
func ClaimKinds() (names []ClaimKind) {
	for _, kind := range claimKinds {
		names = append(names, kind.name)
	}
	return names
}

// Fields lists what a record gives beside a claim's kind. It is nil for an unknown kind.
func (k ClaimKind) Fields() []ClaimField {
	kind, _ := k.lookUp()
	return slices.Clone(kind.fields)
}

func (k ClaimKind) lookUp() (claimKind, bool) {
	for _, kind := range claimKinds {
		if kind.name == k {
			return kind, true
		}
	}
	return claimKind{}, false
}

// A ClaimField is one field of a claim, as a record has it.
type ClaimField struct {
	// Alias, if set, is read in place of a missing Name.
	Name, Alias string
	Part        ClaimPart
	Optional    bool
}

// A ClaimPart names the field of [Claim] that holds a value.
type ClaimPart string

// The parts of a claim.
const (
	ClaimToken  ClaimPart = "token"
	ClaimTo     ClaimPart = "to"
	ClaimAmount ClaimPart = "amount"
	ClaimData   ClaimPart = "data"
	ClaimFrom   ClaimPart = "from"
)

// A Claim is what the agent says that its action did.
type Claim struct {
	Kind  ClaimKind
	Token common.Address
	// To is the recipient, spender or callee.
	To common.Address
	// Amount is in base units. Amount and Data may be nil in a call, and then match any.
	Amount *big.Int
	Data   []byte
	// From is the payer in a claim to have been paid. If zero, it matches any.
	From common.Address
}

// Fingerprint is equal for equal claims, and empty for none.
func (c *Claim) Fingerprint() string {
	if c == nil {
		return ""
	}
	text := fmt.Sprintf("%s %x %x %v %x", c.Kind, c.Token, c.To, c.Amount, c.Data)
	// Stores keep fingerprints, so a claim that has no payer must keep the one that it had.
	if c.has(ClaimFrom) {
		text += fmt.Sprintf(" %x", c.From)
	}
	return text
}

// digest is equal for equal claims. It is cheaper than Fingerprint, which matters to Link.
func (c *Claim) digest() common.Hash {
	text := make([]byte, 0, 160)
	text = append(text, c.Kind...)
	text = append(text, c.Token[:]...)
	text = append(text, c.To[:]...)
	text = append(text, c.From[:]...)
	if c.Amount != nil {
		for _, word := range c.Amount.Bits() {
			text = append(text, 1)
			text = binary.BigEndian.AppendUint64(text, uint64(word))
		}
		text = append(text, 2)
	}
	text = append(text, 0)
	return sha256.Sum256(append(text, c.Data...))
}

// has is always true of To, since the zero address can be paid.
func (c *Claim) has(part ClaimPart) bool {
	switch part {
	case ClaimToken:
		return c.Token != common.Address{}
	case ClaimAmount:
		return c.Amount != nil
	case ClaimData:
		return c.Data != nil
	case ClaimFrom:
		return c.From != common.Address{}
	}
	return true
}

// kind returns the claim's kind, or why the claim cannot be checked.
func (c *Claim) kind() (claimKind, error) {
	kind, known := c.Kind.lookUp()
	if !known {
		return claimKind{}, fmt.Errorf("%.40q is not a kind of claim", c.Kind)
	}
	takesToken := false
	for _, field := range kind.fields {
		if !field.Optional && !c.has(field.Part) {
			return claimKind{}, fmt.Errorf("it has no %s", field.Name)
		}
		takesToken = takesToken || field.Part == ClaimToken
	}
	switch {
	case c.has(ClaimToken) && !takesToken && !kind.aboutCalls:
		return claimKind{}, fmt.Errorf("%s takes no token", c.Kind)
	case c.has(ClaimAmount) && c.Amount.Sign() < 0:
		return claimKind{}, errors.New("its amount is negative")
	}
	return kind, nil
}
