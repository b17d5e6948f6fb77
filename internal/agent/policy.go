package agent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/agent/gate"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/store"
)

const (
	// day is any 24 hours, so that midnight does not double a ceiling.
	day = 24 * time.Hour
	// defaultMaxFee is a hundredth of a coin.
	defaultMaxFee = "10000000000000000"
)

// A Policy is a file's rules.
type Policy struct {
	gate.Policy
	// Path has no links in it, so that a file has one budget by whatever name it is opened.
	Path string
	// digest is the SHA-256 of its text, for the flight log.
	digest string
}

type policyFile struct {
	Chains     []any    `toml:"chains"` // names or numbers
	Recipients []string `toml:"recipients"`
	MaxFee     any      `toml:"max_fee"`
	Limits     map[string]struct {
		PerAction any `toml:"per_action"`
		PerDay    any `toml:"per_day"`
	} `toml:"limits"`
}

// ReadPolicy refuses a file with anything in it that it does not understand.
func ReadPolicy(path string) (*Policy, error) {
	if path == "" {
		return nil, errors.New("there is no policy, so nothing is allowed: pass --policy FILE, as docs/agent.md shows")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy: %w", err)
	}
	p := &Policy{digest: fmt.Sprintf("%x", sha256.Sum256(text))}
	if p.Path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if real, err := filepath.EvalSymlinks(p.Path); err == nil {
		p.Path = real
	}
	if p.Policy, err = parsePolicy(string(text)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

func parsePolicy(text string) (p gate.Policy, err error) {
	var f policyFile
	meta, err := toml.Decode(text, &f)
	if err != nil {
		return p, errors.New(strings.TrimPrefix(err.Error(), "toml: "))
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		const known = "a policy has chains, recipients and max_fee, and below them limits with per_action and per_day"
		return p, fmt.Errorf("unknown setting %.80q: %s", unknown[0].String(), known)
	}
	// The decoder ignores case, and would let one spelling of a setting silently replace another.
	for _, key := range meta.Keys() {
		for depth, name := range key {
			if depth != 1 && name != strings.ToLower(name) {
				return p, fmt.Errorf("write %.80q in lower case", name)
			}
		}
	}
	for _, name := range f.Chains {
		id, err := chains.ParseID(fmt.Sprint(name))
		if err != nil {
			return p, fmt.Errorf("chains: %w", err)
		}
		p.Chains = append(p.Chains, id)
	}
	for i, text := range f.Recipients {
		to, err := gate.Address(fmt.Sprint("recipient ", i+1), text)
		if err != nil {
			return p, err
		}
		p.Recipients = append(p.Recipients, to)
	}
	if f.MaxFee == nil {
		f.MaxFee = defaultMaxFee
	}
	if p.MaxFee, err = ceiling("max_fee", f.MaxFee); err != nil {
		return p, err
	}
	p.Limits = map[common.Address]gate.Limit{}
	for _, name := range slices.Sorted(maps.Keys(f.Limits)) {
		asset := gate.Native
		if name != "native" {
			if asset, err = gate.Address("an asset under limits, other than native,", name); err != nil {
				return p, err
			}
		}
		if _, twice := p.Limits[asset]; twice {
			return p, fmt.Errorf("limits.%s is given twice", name)
		}
		perAction, errAction := ceiling("limits."+name+".per_action", f.Limits[name].PerAction)
		perDay, errDay := ceiling("limits."+name+".per_day", f.Limits[name].PerDay)
		if err := errors.Join(errAction, errDay); err != nil {
			return p, err
		}
		p.Limits[asset] = gate.Limit{PerAction: perAction, PerDay: perDay}
	}
	return p, nil
}

func ceiling(name string, value any) (*big.Int, error) {
	switch value.(type) {
	case nil:
		return nil, fmt.Errorf("%s is missing", name)
	case string, int64:
		return gate.Amount(name, fmt.Sprint(value))
	}
	return gate.Amount(name, "")
}

// Assets lists those with limits, the native one first.
func (p *Policy) Assets() []common.Address {
	return slices.SortedFunc(maps.Keys(p.Limits), common.Address.Cmp)
}

// Budget is what counts against the day's ceilings: all that was sent on the
// policy's chains, either under this file or by one of these wallets.
func (p *Policy) Budget(now time.Time, wallets ...common.Address) store.Budget {
	return store.Budget{Policy: p.Path, Wallets: wallets, Chains: p.Chains, Since: now.Add(-day)}
}
