package risk

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/show"
)

// A command is a remedy, for cast to run. Its arguments must be safe in a shell.
type command struct {
	subcommand string
	args       []any
	// from is the account that must sign, or zero if any may or none need.
	from common.Address
}

// cast makes a command that names no signer.
func cast(subcommand string, args ...any) command {
	return command{subcommand: subcommand, args: args}
}

// sendFrom makes a command that sends one of from's transactions.
func sendFrom(from common.Address, args ...any) command {
	return command{subcommand: "send", args: args, from: from}
}

func (c command) String() string {
	text := "cast " + c.subcommand
	for _, arg := range c.args {
		if address, ok := arg.(common.Address); ok {
			arg = show.Hex(address)
		}
		text += fmt.Sprint(" ", arg)
	}
	if c.from != (common.Address{}) {
		text += " --from " + show.Hex(c.from)
	}
	return text
}
