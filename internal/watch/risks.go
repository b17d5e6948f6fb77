package watch

import (
	"fmt"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/risk"
	"github.com/reckon/reckon/internal/render/walletreport"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/watch/alert"
)

const riskPrefix = "risk "

// lookAtRisks alerts once on each risk that is new. One that goes away is forgotten, so that it can alert again.
func (o *observer) lookAtRisks(s *engine.Snapshot) {
	var notices []store.Notice
	note := func(key, value string) {
		if o.risks[key] != value {
			notices = append(notices, store.Notice{Key: key, Value: value})
		}
	}
	present := map[string]bool{}
	for _, r := range s.Risks {
		key, wallet := riskPrefix+r.ID, walletKey(r.Risk)
		present[key] = true
		if o.risks[key] == "" && r.Ack == nil && o.isNews(r.Risk, o.risks[wallet] != "") {
			notices = append(notices, o.alertOnce(key, wallet, riskAlert(r.Risk)))
		} else {
			note(key, wallet)
		}
	}
	for _, w := range s.Standings {
		if w.Block == 0 || w.Unread != "" {
			continue
		}
		wallet := walletKey(risk.Risk{ChainID: w.ChainID, Agent: w.Address})
		note(wallet, "read")
		for key, of := range o.risks {
			// Just after a start, the rows that show a risk may not have been checked yet.
			if of == wallet && !present[key] && o.risksSeen[key] {
				note(key, "")
			}
		}
	}
	if len(notices) == 0 || o.announce(notices...) {
		for _, n := range notices {
			o.risks[n.Key] = n.Value
		}
	}
	for key := range present {
		o.risksSeen[key] = true
	}
}

func walletKey(r risk.Risk) string {
	return fmt.Sprintf("%swallet %d %x", riskPrefix, r.ChainID, r.Agent)
}

// isNews is false of what was there before the wallet was first watched, unless it keeps the wallet from acting.
// What was taken has an alert as a divergence.
func (o *observer) isNews(r risk.Risk, wasRead bool) bool {
	switch {
	case r.Kind == risk.Taken:
		return false
	case r.Kind == risk.Stuck || r.Kind == risk.LowGas:
		return true
	case r.Since.IsZero():
		return wasRead
	}
	return r.Since.After(o.since)
}

func riskAlert(r risk.Risk) alert.Alert {
	return alert.Alert{
		Kind:    alert.Risk,
		Title:   string(r.Kind) + ": " + walletreport.Whose(r.ChainID, r.Agent),
		Text:    r.Text + " " + r.Remedy,
		ChainID: r.ChainID,
		TxHash:  r.TxHash,
		Agent:   r.Agent,
		Risk:    string(r.Kind),
		Remedy:  r.Remedy,
	}
}
