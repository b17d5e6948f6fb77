package abi

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

const maxReasonRunes = 200

// UnknownError starts the words for an error that has no known signature.
const UnknownError = "custom error 0x"

var panicError = NewFunc("Panic(uint256)")

// RevertReason is [Dictionary.Revert] with the configured dictionary and names.
func RevertReason(data []byte) string {
	return Known().Revert(data, show.Name)
}

// Revert puts revert data into words, as "SoldOut(1)", or returns "" if there is none.
// The result holds the contract's own text.
func (d Dictionary) Revert(data []byte, name Namer) string {
	if len(data) == 0 {
		return ""
	}
	return writer{dictionary: d, name: name, inError: true}.revert(data, maxReasonRunes)
}

var unknownErrors = regexp.MustCompile(UnknownError + "([0-9a-f]{8})")

// Improves reports whether a text that was worded earlier leaves unnamed an error that the dictionary has.
func (d Dictionary) Improves(text string) bool {
	for _, match := range unknownErrors.FindAllStringSubmatch(text, -1) {
		k := selectorKey(kindError, common.FromHex(match[1]))
		if len(d.given[k])+len(shipped()[k]) > 0 {
			return true
		}
	}
	return false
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
