package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/flight/eas"
)

const batchSteps = 14

// EAS is the contract that the flight log is anchored at.
func (d *Demo) EAS() common.Address { return d.notary.Address }

// Discard deletes the flight log of an earlier demo. It refuses any other folder.
func Discard(dir string) error {
	if _, err := os.Lstat(dir); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if log, err := flight.Open(dir); err != nil || log.Agent() != stage.NewWallet("agent").Address {
		return fmt.Errorf("%s is not the demo's flight log", dir)
	}
	return os.RemoveAll(dir)
}

func (d *Demo) openFlight(dir string) {
	client, err := rpc.New(d.URL(), rpc.Options{})
	d.Note(err)
	payer := d.Wallet("anchor payer")
	d.notary = &eas.Notary{
		Contract: eas.Contract{Client: client, Address: d.NewNotary()}, ChainID: chainID, Key: payer.Key(),
		Wait: func(context.Context) {
			step := d.Step
			d.Step = time.Second
			d.Mine(d.node.Pending(payer.Address)...)
			d.Step = step
		},
	}
	d.flight, err = flight.OpenWriter(dir, d.agent.Key(), flight.Options{})
	d.Note(err)
}

// logSteps records what the agent's own wallet sent: the model's decision, and then the transaction.
func (d *Demo) logSteps(l stage.Line) {
	if d.Err() != nil || l.Agent != d.agent.Address || l.TxHash == (common.Hash{}) || l.Status == pending {
		return
	}
	encode := func(v any) []byte {
		text, err := json.Marshal(v, json.Deterministic(true))
		d.Note(err)
		return text
	}
	result := map[string]any{"hash": l.TxHash}
	if l.Error != "" {
		result["error"] = l.Error
	}
	prompt := "You keep the books for a small shop. Next on the list: " + l.Action +
		". Keep the day's spending under its cap."
	decision := flight.Entry{
		Clear:  flight.Clear{Kind: flight.ModelCall, Name: "decide", Time: l.Time.Add(-2 * time.Second)},
		Prompt: encode(prompt),
		Result: encode(map[string]any{"tool": "send", "why": "it is due, and within the cap"}),
	}
	transaction := flight.Entry{
		Clear: flight.Clear{
			Name: l.Action, Time: l.Time, Status: flight.Status(l.Status), TxHash: l.TxHash, ChainID: chainID,
		},
		Args:   encode(map[string]any{"task": l.ID, "urgency": "normal"}),
		Result: encode(result),
		Claim:  encode(l.Claim),
	}
	first, err := d.flight.Append(decision, transaction)
	if err == nil && (first+2)%batchSteps == 0 {
		_, err = d.flight.Seal()
	}
	d.Note(err)
}

func (d *Demo) anchor() {
	if d.Err() == nil {
		_, err := d.flight.Log().Anchor(context.Background(), d.notary)
		d.Note(err)
	}
}
