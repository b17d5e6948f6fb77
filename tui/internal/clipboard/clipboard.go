// Package clipboard copies to the operator's own machine, through the terminal.
package clipboard

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/tui/internal/footer"
	"github.com/reckon/reckon/tui/internal/job"
	"github.com/reckon/reckon/tui/internal/keys"
)

// maxBytes is about the most that terminals take.
const maxBytes = 70_000

// A Clipboard copies text, and says so in the footer.
type Clipboard struct {
	// Terminal takes the escape sequences, which are no part of a frame.
	Terminal io.Writer

	ctx    context.Context
	jobs   *job.Runner
	footer *footer.Model
	keys   *keys.Map
}

// New returns the clipboard of the process's terminal.
func New(ctx context.Context, jobs *job.Runner, f *footer.Model, k *keys.Map) *Clipboard {
	return &Clipboard{Terminal: os.Stdout, ctx: ctx, jobs: jobs, footer: f, keys: k}
}

// Copy sends text, and calls it by its description. It reports false if the text is too long.
func (c *Clipboard) Copy(text, description string) bool {
	if len(text) > maxBytes {
		write := c.keys.Write.Help().Key
		c.footer.Message = "it is too long for a terminal's clipboard: " + write + " writes it to a file"
		return false
	}
	c.footer.Message = "sent to the clipboard: " + description
	c.jobs.Run(func() tea.Msg {
		_ = send(c.ctx, c.Terminal, text) // a terminal that cannot be written to has gone
		return nil
	})
	return true
}

// A Transaction is what a view offers to copy. The zero value means that it has none.
type Transaction struct {
	Hash    common.Hash
	ChainID uint64
	// Mined is the hash to link to, if that is not Hash.
	Mined common.Hash
}

// CopyTransaction copies the hash or the explorer link, whichever the key asks for.
// Nothing says whether a copy arrived, so the footer shows the whole value, to be selected.
func (c *Clipboard) CopyTransaction(k tea.KeyMsg, tx Transaction) {
	link := chains.TxLink(tx.ChainID, cmp.Or(tx.Mined, tx.Hash))
	switch {
	case tx.Hash == common.Hash{}:
		c.footer.Message = "there is no hash here to copy"
	case key.Matches(k, c.keys.Copy):
		c.Copy(tx.Hash.Hex(), tx.Hash.Hex())
	case link == "":
		chain := chains.Known(tx.ChainID).Name
		c.footer.Message = "no explorer is known for " + chain + ": " + c.keys.Copy.Help().Key + " copies the hash"
	default:
		c.Copy(link, link)
	}
}
