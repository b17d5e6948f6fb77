package demo

import (
	"crypto/rand"
	"fmt"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/demo/stage"
)

// Invite funds a wallet to try reckon agent with, whose transactions Run then mines.
// It returns its key and a policy for it, as files.
func (d *Demo) Invite() (key, policy []byte) {
	// It is new each time, since an agent's record outlives the demo's chain.
	guest := d.Wallet("guest " + rand.Text())
	d.guest = guest.Address
	return fmt.Appendf(nil, "%x\n", crypto.FromECDSA(guest.Key())), fmt.Appendf(nil, `chains = [%d]
recipients = [
  "%#x", # the wallet itself
  "%#x", # the printer
]

[limits.native]
per_action = "1000"
per_day = "5000"

[limits."%#x"] # %s, with 6 decimals
per_action = "25000000"
per_day = "100000000"
`, chainID, guest.Address, stage.NewWallet("supplier 0").Address, d.Token, stage.TokenName)
}

// mineForGuest adds a block with whatever the guest has sent.
func (d *Demo) mineForGuest() { d.Mine(d.node.Pending(d.guest)...) }
