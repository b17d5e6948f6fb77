package limits

import "github.com/reckon/reckon/internal/evm/abi"

// This file reads Uniswap's Universal Router, whose call is a list of commands.

var (
	executes = []abi.Func{abi.NewFunc("execute(bytes,bytes[])"), abi.NewFunc("execute(bytes,bytes[],uint256)")}
	v4Plan   = abi.NewTypes("(bytes,bytes[])")
)

// The commands that hold a limit.
const (
	commandMask = 0x3f
	v3ExactIn   = 0x00
	v3ExactOut  = 0x01
	sweep       = 0x04
	v2ExactIn   = 0x08
	v2ExactOut  = 0x09
	unwrap      = 0x0c
	v4Swap      = 0x10
)

// The actions of a v4 swap that hold one.
const (
	v4ExactInSingle  = 0x06
	v4ExactIn        = 0x07
	v4ExactOutSingle = 0x08
	v4ExactOut       = 0x09
)

func readUniversal(data []byte) *Limit {
	for _, execute := range executes {
		if args, ok := execute.Decode(data); ok {
			return readCommands(args.At(0).Bytes(), args.At(1).Items())
		}
	}
	return nil
}

func readCommands(commands []byte, inputs []abi.Value) *Limit {
	var swaps, payout *Limit
	for i := range min(len(commands), len(inputs)) {
		input := inputs[i].Bytes()
		switch commands[i] & commandMask {
		case v3ExactIn, v2ExactIn:
			swaps = swaps.plus(wordAt(input, 2, false))
		case v3ExactOut, v2ExactOut:
			swaps = swaps.plus(wordAt(input, 2, true))
		case v4Swap:
			swaps = swaps.plus(readV4(input))
		case sweep:
			payout = payout.plus(wordAt(input, 2, false))
		case unwrap:
			if swaps != nil { // before any swap, it readies the input
				payout = payout.plus(wordAt(input, 1, false))
			}
		}
	}
	// The payout is checked last, after any fee, and so is the limit on what the trader gets.
	if swaps != nil && !swaps.OnInput && payout != nil && payout.Amount.BitLen() > 1 {
		payout.words = append(payout.words, swaps.words...)
		return payout
	}
	return swaps
}

func readV4(input []byte) (sum *Limit) {
	plan, ok := v4Plan.Decode(input)
	if !ok {
		return nil
	}
	actions, params := plan.At(0).Bytes(), plan.At(1).Items()
	for i := range min(len(actions), len(params)) {
		// Each is one struct, after its offset. A single swap's starts with the pool's key and the direction.
		data := params[i].Bytes()
		switch action := actions[i]; action {
		case v4ExactInSingle, v4ExactOutSingle:
			sum = sum.plus(wordAt(data, 8, action == v4ExactOutSingle))
		case v4ExactIn, v4ExactOut:
			// The limit ends the struct's head, which a later router made longer. The path comes next.
			if path := wordAt(data, 2, false); path != nil && path.Amount.BitLen() <= 8 {
				sum = sum.plus(wordAt(data, int(path.Amount.Int64()/32), action == v4ExactOut))
			}
		}
	}
	return sum
}
