package investigator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/store"
)

// method ends each settings key. Raise it when a change of the rules outdates the stored reports.
const method = " method 2"

// settingsKey is equal for options that give the same report on a chain.
func settingsKey(chainID uint64, o forensics.Options) string {
	key := fmt.Sprint(o.MinGap, o.MinUSD, o.EtherUSD, o.DollarTokens, o.Trader, o.Quote, o.QuoteAsset)
	return key + chains.Known(chainID).PricingKey() + method
}

// byThisMethod is false for what an earlier release investigated.
func byThisMethod(t *store.Trade) bool { return strings.HasSuffix(t.Settings, method) }

// sameOptions reports whether two investigations had the same options, by whichever method.
func sameOptions(a, b *store.Trade) bool {
	options, _, _ := strings.Cut(a.Settings, " method ")
	return options+method == b.Settings
}

// isCurrent reports whether investigating again with these options would say the same.
func isCurrent(t *store.Trade, o forensics.Options) bool {
	return t.Settings == settingsKey(t.ChainID, o) && !abi.Known().Improves(t.Finding)
}

// Replayed reports whether an investigation had all the state that it needed.
func Replayed(t *losses.Trade) bool { return t.Loss != nil && t.Basis != "logs" }

// hadMoreState reports whether old, which may be nil, is of the same block as t and had state that t lacked.
func hadMoreState(old, t *store.Trade) bool {
	if old == nil || old.Block != t.Block || !old.Time.Equal(t.Time) {
		return false
	}
	return (old.Loss != nil && t.Loss == nil) || (Replayed(&old.Trade) && !Replayed(&t.Trade))
}

// keep saves an investigation, unless it lacked the state that an earlier one had. report may be nil.
func (inv *Investigator) keep(summary *losses.Trade, report *forensics.Report, options forensics.Options) error {
	if inv.Store == nil {
		return nil
	}
	t := &store.Trade{Trade: *summary, Settings: settingsKey(summary.ChainID, options)}
	old, err := inv.Store.Trade(t.Key)
	if err != nil && inv.Unattended {
		return err
	}
	inv.Problems.StoreRead(err)
	if hadMoreState(old, t) && (inv.Unattended || sameOptions(old, t)) {
		inv.Index.add(old)
		return nil
	}
	if report != nil {
		// What was looked at beside the verdict is no part of it.
		report = new(*report)
		report.WhatIf = nil
		report.Calls = nil
		report.Parties = nil
	}
	err = inv.Store.SaveInvestigation(t, report)
	if inv.Unattended {
		return err
	}
	inv.Problems.StoreWrite(err)
	inv.Index.add(t) // even if the store cannot take it
	return nil
}

func (inv *Investigator) keepPayment(tx locatedTx) error {
	summary := &losses.Trade{
		Key:   losses.Key{ChainID: tx.Tip.ChainID, TxHash: tx.Receipt.TxHash},
		Block: tx.Receipt.BlockNumber,
		Time:  tx.BlockTime,
		Cause: forensics.NotATrade,
		Loss:  &forensics.Gap{},
	}
	return inv.keep(summary, nil, inv.Settings)
}

// storedReplay is the report that a full replay of a transaction has given,
// in this block and with these options, or nil.
func (inv *Investigator) storedReplay(tx locatedTx, options forensics.Options) (*forensics.Report, error) {
	key := losses.Key{ChainID: tx.Tip.ChainID, TxHash: tx.Receipt.TxHash}
	t, err := inv.Store.Trade(key)
	if err != nil || t == nil {
		return nil, err
	}
	if t.Finding == "" || !Replayed(&t.Trade) || !isCurrent(t, options) {
		return nil, nil
	}
	r, err := inv.Store.Investigation(key)
	if err != nil || r == nil {
		return nil, err
	}
	samePlace := r.Block == tx.Receipt.BlockNumber && uint64(r.Index) == tx.Receipt.Index &&
		r.BlockTime.Equal(tx.BlockTime)
	// One bundle can hold several wallets' trades.
	wallet := cmp.Or(options.Wallet, tx.Wallet)
	sameWallet := wallet == (common.Address{}) || slices.Contains(r.Trader, wallet)
	if !samePlace || !sameWallet {
		return nil, nil
	}
	return r, nil
}

// Investigation returns the report that is kept on a transaction.
func (inv *Investigator) Investigation(key losses.Key) (*forensics.Report, error) {
	report, err := inv.Store.Investigation(key)
	if err == nil && report == nil {
		err = errors.New("its report is not in the store")
	}
	return report, err
}
