package proofview

import (
	"fmt"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/tui/internal/view"
)

// Export copies a proof or writes it to a file, whichever the key asks for.
// If the proof is a disclosure and log is not nil, the log notes that it has been released.
func Export(ui *view.UI, k tea.KeyMsg, proof flight.Proof, log *flight.Log) {
	export := writeProof
	if key.Matches(k, ui.Keys.Copy) {
		export = copyProof
	}
	if !export(ui, proof) {
		return
	}
	disclosure, ok := proof.(*flight.Disclosure)
	if !ok || log == nil {
		return
	}
	if err := log.NoteRelease(disclosure, ui.Now()); err != nil {
		ui.Footer.Message += "; the log cannot note that: " + err.Error()
	}
}

func copyProof(ui *view.UI, proof flight.Proof) bool {
	text, err := flightreport.ProofJSON(proof)
	if err != nil {
		ui.Say(err.Error())
		return false
	}
	return ui.Clipboard.Copy(string(text), describe(proof))
}

func writeProof(ui *view.UI, proof flight.Proof) bool {
	path, err := flightreport.SaveProof(ui.Folder, proof)
	if err != nil {
		ui.Say(err.Error())
		return false
	}
	what := describe(proof)
	if _, ok := proof.(*flight.Disclosure); ok {
		what += "," // it ends in a clause
	}
	ui.Say("wrote " + what + " to " + path)
	return true
}

func describe(proof flight.Proof) string {
	d, ok := proof.(*flight.Disclosure)
	if !ok {
		return "the evidence"
	}
	return fmt.Sprintf("the disclosure of step %d, which shows %s", d.Step.Seq, flightreport.Fields(d.Open()))
}
