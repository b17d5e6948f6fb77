package fields

import (
	"errors"
	"math"
	"math/big"
	"regexp"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/reconcile"
)

// wholeWord is how EIP-3009's nonce is written, and an account's never is.
var wholeWord = regexp.MustCompile(`^0[xX][0-9a-fA-F]{64}$`)

// authorization is nil for a row that gives no EIP-3009 nonce.
func (x *reading) authorization() *reconcile.Authorization {
	if x.operation() != nil {
		return nil
	}
	for _, c := range x.cells("nonce") {
		if wholeWord.MatchString(c.Text) {
			return &reconcile.Authorization{Nonce: common.HexToHash(c.Text), ValidBefore: x.validBefore()}
		}
	}
	return nil
}

// validBefore is zero if it cannot be read, so that the authorization is never taken for expired.
// Any number is seconds, as it is to the token.
func (x *reading) validBefore() uint64 {
	return read(x, "validBefore", func(text string) (uint64, error) {
		if t, err := time.Parse(time.RFC3339, text); err == nil && t.Unix() > 0 {
			return uint64(t.Unix()), nil
		}
		seconds, ok := new(big.Int).SetString(text, 0)
		switch {
		case !ok || seconds.Sign() < 0 || (len(text) > 1 && text[0] == '0' && text[1] != 'x'):
			return 0, errors.New("give Unix seconds, as they were signed")
		case !seconds.IsUint64():
			return math.MaxUint64, nil
		}
		return seconds.Uint64(), nil
	})
}

// operation is nil unless the row gives a nonce beside an EntryPoint.
func (x *reading) operation() *reconcile.Operation {
	entryPoint := read(x, "entryPoint", x.parseAddress)
	if entryPoint == (common.Address{}) {
		return nil
	}
	nonce := read(x, "nonce", parseAmount)
	if nonce == nil {
		return nil
	}
	return &reconcile.Operation{EntryPoint: entryPoint, Nonce: nonce}
}

// accountNonce is nil where the nonce is a signed order's.
func (x *reading) accountNonce() *uint64 {
	if x.authorization() != nil || x.operation() != nil || len(x.cells("validBefore")) > 0 {
		return nil
	}
	return read(x, "nonce", parseNonce)
}
