package abi

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

const maxReasonRunes = 200

var (
	panicError  = NewFunc("Panic(uint256)")
	knownErrors = []Func{
		NewFunc("ERC20InsufficientBalance(address,uint256,uint256)"),
		NewFunc("ERC20InsufficientAllowance(address,uint256,uint256)"),
		NewFunc("ERC20InvalidReceiver(address)"),
		NewFunc("EnforcedPause()"),
		NewFunc("OwnableUnauthorizedAccount(address)"),
		NewFunc("SafeERC20FailedOperation(address)"),
		NewFunc("FailedCall()"),
		NewFunc("FailedOp(uint256,string)"),
		NewFunc("FailedOpWithRevert(uint256,string,bytes)"),
		NewFunc("ExecuteError(uint256,bytes)"),
		NewFunc("ERC2771ForwarderExpiredRequest(uint48)"),
		NewFunc("ERC2771ForwarderInvalidSigner(address,address)"),
		NewFunc("ExecutionFailed()"),
		NewFunc("NotDelegated()"),
		NewFunc("InvalidNonce()"),
		NewFunc("DeadlineExceeded()"),
		NewFunc("V2TooLittleReceived()"),
		NewFunc("V3TooLittleReceived()"),
		NewFunc("V2TooMuchRequested()"),
		NewFunc("V3TooMuchRequested()"),
		NewFunc("TransactionDeadlinePassed()"),
	}
)

// RevertReason puts revert data into words, or returns "" if there is none.
// The result holds the contract's own text.
func RevertReason(data []byte) string {
	if len(data) == 0 {
		return ""
	}
	if reason, err := abi.UnpackRevert(data); err == nil {
		if bytes.HasPrefix(data, panicError.Selector) {
			return "panic: " + reason
		}
		return `"` + safetext.Clip(reason, maxReasonRunes) + `"`
	}
	for _, known := range knownErrors {
		if args, ok := known.Decode(data); ok {
			var words []string
			for _, arg := range args.Items() {
				words = append(words, describe(arg))
			}
			return safetext.Clip(known.Name+"("+strings.Join(words, ", ")+")", maxReasonRunes)
		}
	}
	return fmt.Sprintf("custom error %#x", data[:min(4, len(data))])
}

func describe(arg Value) string {
	switch v := arg.v.Interface().(type) {
	case common.Address:
		return show.Short(v)
	case []byte:
		return RevertReason(v)
	default:
		return fmt.Sprint(v)
	}
}
