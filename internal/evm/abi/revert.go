package abi

import (
	"bytes"
	"fmt"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

const maxReasonRunes = 200

// UnknownError starts the words for an error that has no known signature.
const UnknownError = "custom error 0x"

var panicError = NewFunc("Panic(uint256)")

// RevertReason is [Dictionary.Revert] with the configured dictionary, and no names.
func RevertReason(data []byte) string {
	return Known().Revert(data, func(a common.Address) string { return show.Short(a) })
}

// Revert puts revert data into words, as "SoldOut(1)", or returns "" if there is none.
// The result holds the contract's own text.
func (d Dictionary) Revert(data []byte, name Namer) string {
	if len(data) == 0 {
		return ""
	}
	return writer{dictionary: d, name: name, inError: true}.revert(data, maxReasonRunes)
}

func (w writer) revert(data []byte, room int) string {
	if reason, err := abi.UnpackRevert(data); err == nil {
		if bytes.HasPrefix(data, panicError.Selector) {
			return "panic: " + reason
		}
		return `"` + safetext.Clip(reason, maxReasonRunes) + `"`
	}
	if r := w.dictionary.readSelected(kindError, data); r != nil {
		return safetext.Clip(w.reading(r, room), maxReasonRunes)
	}
	return fmt.Sprintf("%s%x", UnknownError, data[:min(4, len(data))])
}
