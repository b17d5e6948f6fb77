package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
)

// A chainTable is one [chains.NAME] of the file.
type chainTable struct {
	ID          int64  `toml:"id"`
	Coin        string `toml:"coin"`
	Family      string `toml:"family"`
	Explorer    string `toml:"explorer"`
	Wrapped     string `toml:"wrapped_coin"`
	Stablecoins []struct {
		Symbol   string `toml:"symbol"`
		Address  string `toml:"address"`
		Decimals *int   `toml:"decimals"`
	} `toml:"stablecoins"`
}

var (
	// A name starts with a letter, so that it is never taken for an id.
	chainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,31}$`)
	symbol    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,15}$`)
)

// maxDecimals is the most that a 256-bit amount has.
const maxDecimals = 77

// configureChains puts the file's chains in the registry. It comes early, since other settings name chains.
func (c *Config) configureChains(tables map[string]chainTable) error {
	var rows []*chains.Chain
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		row, err := tables[name].row(name, c.Address)
		if err != nil {
			return fmt.Errorf("chains.%.40s: %w", name, err)
		}
		rows = append(rows, row)
	}
	if err := chains.Configure(rows); err != nil {
		return fmt.Errorf("chains: %w", err)
	}
	return nil
}

type addressReader func(setting, text string) (common.Address, error)

// row lays the table over the built-in row with its id, if there is one.
func (t chainTable) row(name string, readAddress addressReader) (row *chains.Chain, err error) {
	if !chainName.MatchString(name) {
		return nil, errors.New("a chain's name is a letter, and then letters, digits and hyphens")
	}
	if t.ID <= 0 {
		return nil, errors.New("give the chain's id, as id = 480")
	}
	builtIn := cmp.Or(chains.BuiltIn(uint64(t.ID)), &chains.Chain{ID: uint64(t.ID), Name: name})
	row = new(*builtIn)
	row.Aliases = append(slices.Clone(builtIn.Aliases), name)
	row.Tokens = map[common.Address]chains.Token{}
	maps.Copy(row.Tokens, builtIn.Tokens)

	if t.Family != "" {
		if row.Family, err = chains.ParseFamily(t.Family); err != nil {
			return nil, fmt.Errorf("family: %w", err)
		}
	}
	if t.Explorer != "" {
		link, err := url.Parse(t.Explorer)
		isWebURL := err == nil && strings.HasPrefix(link.Scheme, "http") && link.Host != ""
		if !isWebURL || link.User != nil || link.RawQuery+link.Fragment != "" {
			return nil, errors.New("explorer: give the URL that /tx/HASH is added to, as https://worldscan.org")
		}
		row.Explorers = append([]string{strings.TrimSuffix(link.String(), "/")}, builtIn.Explorers...)
	}
	return row, cmp.Or(t.setCoin(row, readAddress), t.addStablecoins(row, readAddress))
}

func (t chainTable) setCoin(row *chains.Chain, readAddress addressReader) (err error) {
	if t.Coin != "" && !symbol.MatchString(t.Coin) {
		return fmt.Errorf("coin: %.30q is not a symbol such as ETH", t.Coin)
	}
	row.Coin = cmp.Or(t.Coin, row.Coin)
	if t.Wrapped == "" {
		return nil
	}
	if row.Coin == "" {
		return errors.New(`wrapped_coin needs the coin's symbol too, as coin = "ETH"`)
	}
	wrapped, err := readAddress("wrapped_coin", t.Wrapped)
	if err != nil || wrapped == row.Wrapped {
		return err
	}
	row.Wrapped = wrapped
	row.Tokens[wrapped] = chains.Token{Symbol: "W" + row.Coin, Decimals: chains.CoinDecimals}
	row.PricePool = chains.Pool{} // the built-in one trades another token
	return nil
}

func (t chainTable) addStablecoins(row *chains.Chain, readAddress addressReader) error {
	for _, coin := range t.Stablecoins {
		address, err := readAddress("stablecoins", coin.Address)
		if err != nil {
			return err
		}
		validDecimals := coin.Decimals != nil && *coin.Decimals >= 0 && *coin.Decimals <= maxDecimals
		if !symbol.MatchString(coin.Symbol) || !validDecimals {
			const example = `symbol = "USDC", decimals = 6`
			return fmt.Errorf("stablecoins: give %s a symbol and its decimals, as %s", coin.Address, example)
		}
		row.Tokens[address] = chains.Token{Symbol: coin.Symbol, Decimals: *coin.Decimals, Dollar: true}
	}
	return nil
}
