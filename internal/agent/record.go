package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/gofrs/flock"

	"github.com/reckon/reckon/internal/app/disk"
	"github.com/reckon/reckon/internal/reconcile/export"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/reconcile"
)

// appendLines adds lines to a record, whole or not at all.
func appendLines(path string, lines ...export.Line) error {
	var text []byte
	for _, l := range lines {
		encoded, err := safetext.Marshal(l)
		if err != nil {
			return err
		}
		text = append(append(text, encoded...), '\n')
	}
	if err := appendWhole(path, text); err != nil {
		return fmt.Errorf("cannot write the record: %w", disk.Explain(err))
	}
	return nil
}

func appendWhole(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	// Agents for several wallets may share the file.
	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	info, err := file.Stat()
	if err != nil || len(text) == 0 {
		return err
	}
	var end [1]byte
	if _, err := file.ReadAt(end[:], info.Size()-1); err == nil && end[0] != '\n' {
		text = append([]byte{'\n'}, text...)
	}
	if _, err := file.Write(text); err != nil {
		return errors.Join(err, file.Truncate(info.Size()))
	}
	return file.Sync()
}

func actionOf(goal string) string { return safetext.Clip(strings.Join(strings.Fields(goal), " "), 120) }

func (p *payment) line(t try) export.Line {
	return export.Line{
		ID:         p.intent.ID,
		Time:       p.intent.At,
		ChainID:    p.intent.ChainID,
		Agent:      p.wallet,
		Action:     p.Action,
		Intent:     p.intent.ID,
		Status:     t.Status,
		TxHash:     t.TxHash,
		Nonce:      t.Nonce,
		AfterBlock: p.Baseline.Head,
		Error:      t.Error,
		Claim:      p.cycle.Proposal.Claim,
	}
}

// unsentLine is marked read-only, since no transaction was intended.
func unsentLine(c *Cycle, wallet common.Address, action string) export.Line {
	l := export.Line{
		ID:       c.ID,
		Time:     now(),
		Agent:    wallet,
		Action:   fmt.Sprintf("%s: %s", c.Outcome, action),
		Status:   reconcile.StatusSuccess,
		ReadOnly: true,
	}
	if c.Outcome == Failed || c.Outcome == Refused {
		l.Status, l.Error = reconcile.StatusFailure, c.Reason
	}
	if c.Proposal != nil {
		l.ChainID, l.Claim = c.Proposal.ChainID, c.Proposal.Claim
	}
	return l
}
