package tui

import (
	"cmp"
	"os"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/tui/internal/clipboard"
)

// This file takes things out of the console.

// copy sends text to the clipboard, and says so with shown. It returns nil if the text is too long.
func (m *model) copy(text, shown string) tea.Cmd {
	if len(text) > clipboard.Max {
		m.message = "it is too long for a terminal's clipboard: " + m.keys.write.Help().Key + " writes it to a file"
		return nil
	}
	// Nothing says whether it arrived, so the value is there to be selected too.
	m.message = "sent to the clipboard: " + shown
	return func() tea.Msg {
		_ = clipboard.Send(m.ctx, m.terminal, os.Getenv, text) // a terminal that cannot be written to has gone
		return nil
	}
}

// transaction is the one that the view is about: as it was reported, and as it was mined.
func (m *model) transaction() (reported, mined common.Hash, chainID uint64) {
	if r := m.inquiry.Shown(); m.mode == investigating && r != nil {
		return r.TxHash, r.TxHash, r.ChainID
	} else if e, ok := m.losses.Selected(); m.atLosses() && ok {
		return e.TxHash, e.TxHash, e.ChainID
	} else if row := m.selected(); m.mode <= reading && row != nil {
		return row.Hash(), cmp.Or(row.Result.Landed, row.Hash()), row.ChainID
	} else if seq, ok := m.logs.Step(); m.mode == inLog && ok {
		step := m.logs.Log().Steps[m.logs.Log().Find(seq)]
		return step.TxHash, step.TxHash, step.ChainID
	} else if _, proof, _ := m.hub.Selected(); m.mode == inHub && proof != nil {
		return proof.TxHash, proof.TxHash, proof.ChainID
	}
	return reported, mined, 0
}

func (m *model) copyTransaction(asLink bool) tea.Cmd {
	reported, mined, chainID := m.transaction()
	switch link := chains.TxLink(chainID, mined); {
	case reported == common.Hash{}:
		m.message = "there is no hash here to copy"
	case !asLink:
		return m.copy(reported.Hex(), reported.Hex())
	case link == "":
		m.message = "no explorer is known for " + chains.Known(chainID).Name + ": " + m.keys.copy.Help().Key + " copies the hash"
	default:
		return m.copy(link, link)
	}
	return nil
}

func (m *model) writeReport() {
	path, err := checkreport.SaveMarkdown(m.options.folder, m.detail())
	if m.message = "wrote a report to " + path; err != nil {
		m.message = err.Error()
	}
}
