package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// This file reads the arguments that stand in for a record: wallets, and transactions.

// defaultSince is how far back a wallet with no record is followed.
const defaultSince = "24h"

// named is a command's arguments, by kind.
type named struct {
	records []string
	wallets []common.Address
	// listed is nil unless there were hashes or links.
	listed *record.Record
}

func sortArguments(c *config.Config, args []string) (n named, err error) {
	for i, arg := range args {
		_, statErr := os.Stat(arg)
		hash, chainID, isTx := chains.ParseTx(arg)
		digits, isHex := strings.CutPrefix(strings.ToLower(arg), "0x")
		switch {
		case statErr == nil:
			n.records = append(n.records, arg)
		case isTx:
			n.listed = cmp.Or(n.listed, record.New("arguments"))
			id := hash.Hex()[:18]
			x := &reconcile.Execution{ID: id, ChainID: chainID, Status: reconcile.StatusSuccess, TxHash: hash}
			n.listed.Put(i+1, x, time.Time{})
		case (isHex && common.IsHexAddress(arg)) || c.IsName(arg):
			wallet, err := c.Address("the wallet", arg)
			if err != nil {
				return n, err
			}
			if !slices.Contains(n.wallets, wallet) {
				n.wallets = append(n.wallets, wallet)
			}
		case isHex && strings.Trim(digits, "0123456789abcdef") == "":
			const lengths = "a wallet has 40, and a transaction 64"
			return n, fmt.Errorf("%.20s… is no file, and has %d hex digits: %s", arg, len(digits), lengths)
		default:
			n.records = append(n.records, arg)
		}
	}
	return n, nil
}

var ensTerm = regexp.MustCompile(`(?i)\b(to|agent|token):([^\s"]+\.eth)(\s|$)`)

// resolveTerms puts an address for each ENS name in a filter's terms, since a filter asks no endpoint.
func resolveTerms(c *config.Config, terms string) (resolved string, err error) {
	resolved = ensTerm.ReplaceAllStringFunc(terms, func(term string) string {
		parts := ensTerm.FindStringSubmatch(term)
		address, failure := c.Address("--filter", parts[2])
		err = cmp.Or(err, failure)
		return parts[1] + ":" + show.Hex(address) + parts[3]
	})
	return resolved, err
}

func (n named) none() bool { return len(n.records)+len(n.wallets) == 0 && n.listed == nil }

// followWallets sets up a sweep that has no record to start from.
func (f *reconciling) followWallets(o *engine.Options, wasNamed bool) error {
	if len(o.Pool.Clients) == 0 && o.Pool.ChainID == 0 {
		return errors.New("a wallet is on every chain: pass --rpc URL, or --chain NAME for a public endpoint")
	}
	if o.FromBlock != nil {
		f.span = fmt.Sprint("--from-block ", *o.FromBlock)
	} else if f.since != "" && f.since != defaultSince {
		f.span = "--since " + f.since
	}
	if f.since != "" || wasNamed {
		o.Since, _ = show.Since(cmp.Or(f.since, defaultSince), time.Now()) // it has been checked
	}
	return nil
}
