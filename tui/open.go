package tui

import (
	"os"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/tui/internal/footer"
	"github.com/reckon/reckon/tui/internal/selection"
	"github.com/reckon/reckon/tui/internal/view"
)

// An opener leads to a transaction or a disclosure that is typed or pasted, from any view.
type opener struct {
	ui        *view.UI
	selection *selection.Model
	// prompt is the last one that ask opened.
	prompt *footer.Prompt
}

func (o *opener) ask() {
	o.prompt = footer.NewPrompt(": ", "a hash, an address, or a disclosure's file; esc cancels")
	o.prompt.OnSubmit = o.openFileOrText
	o.ui.Footer.Prompt = o.prompt
}

// paste goes into the prompt if one is open, and otherwise is something to open. It is never keys.
func (o *opener) paste(text string) {
	prompt := o.ui.Footer.Prompt
	// A disclosure is too long for the prompt that asks for one.
	if prompt == nil || (prompt == o.prompt && isJSONObject(text)) {
		o.openText(text)
		return
	}
	prompt.Insert(strings.Join(strings.Fields(text), " "))
}

func isJSONObject(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "{") }

func (o *opener) openFileOrText(text string) {
	path := strings.TrimSpace(text)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		o.openText(text)
	case !info.Mode().IsRegular() || path == "-":
		// A pipe or a device would block the console, and - is its own keyboard.
		o.ui.Say(path + " is not a disclosure's file")
	default:
		o.openProof(logbook.ReadProof(path))
	}
}

func (o *opener) openText(text string) {
	if isJSONObject(text) {
		o.openProof(flight.ParseProof([]byte(text)))
		return
	}
	if address, ok := show.ParseName(strings.TrimSpace(text)); ok {
		o.ui.Footer.Clear()
		o.ui.Router.Send(view.ShowWallet{Address: address})
		return
	}
	hash, chainID, ok := chains.ParseTx(text)
	if !ok {
		o.ui.Say("that is not a transaction (0x and 64 hex digits, or an explorer link), an address, or a disclosure")
		return
	}
	o.ui.Footer.Clear()
	if o.selectRow(hash) {
		o.ui.Router.Send(view.ShowAttribution{})
		o.ui.Say("it is in the record; " + o.ui.Keys.Investigate.Help().Key + " investigates it")
		return
	}
	o.ui.Router.Send(view.Investigate{TxHash: hash, ChainID: chainID})
}

// selectRow moves to the listed execution that has this hash, if there is one.
func (o *opener) selectRow(hash common.Hash) bool {
	for position := range o.selection.Rows.Listed {
		row := o.selection.Rows.Row(position)
		if hash != (common.Hash{}) && (row.Result.Landed == hash || row.Execution.TxHash == hash) {
			o.selection.MoveTo(position)
			return true
		}
	}
	return false
}

func (o *opener) openProof(proof flight.Proof, err error) {
	if err != nil {
		o.ui.Say("not a disclosure: " + err.Error())
		return
	}
	o.ui.Router.Send(view.Verify{Proof: proof})
}
