package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/ens"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

// Address reads a setting's address, which may be given by a name from [names] or by an ENS name.
// Its error does not quote the value, which may be a private key pasted by mistake.
func (c *Config) Address(setting, text string) (common.Address, error) {
	switch named := c.named[strings.ToLower(text)]; {
	case common.IsHexAddress(text):
		return common.HexToAddress(text), nil
	case len(named) == 1:
		return named[0], nil
	case len(named) > 1:
		return common.Address{}, fmt.Errorf("%s: [names] has %d addresses called %q", setting, len(named), text)
	case strings.Contains(text, "."):
		address, name, err := c.resolve(setting, text)
		if err == nil {
			c.addName(address, name)
			show.SetNames(c.Policy.Names)
		}
		return address, err
	}
	const forms = "an address is 0x and 40 hex digits, a name from [names] or an ENS name"
	return common.Address{}, fmt.Errorf("%s: %s, and this is none, with %d characters", setting, forms, len(text))
}

// IsName reports whether an argument that could be something else is a name from [names], or one under .eth.
func (c *Config) IsName(text string) bool {
	text = strings.ToLower(text)
	return len(c.named[text]) > 0 || (strings.HasSuffix(text, ".eth") && !strings.Contains(text, "/"))
}

func (c *Config) addresses(setting string, texts []string) (list []common.Address, err error) {
	for _, text := range texts {
		address, err := c.Address(setting, text)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(list, address) {
			list = append(list, address)
		}
	}
	return list, nil
}

func (c *Config) resolve(setting, text string) (address common.Address, normalised string, err error) {
	name, err := ens.Normalise(text)
	if err == nil {
		address, err = c.resolveENS(name)
	}
	if err != nil {
		return address, "", fmt.Errorf("%s: %w", setting, err)
	}
	return address, string(name), nil
}

// readNames takes each pair either way round. An ENS name can stand for the address only on the right.
func (c *Config) readNames(pairs map[string]string) (err error) {
	c.named = map[string][]common.Address{}
	c.Reading.Names = map[string]common.Address{}
	c.Policy.Names = map[common.Address]string{}
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		target := pairs[name]
		if common.IsHexAddress(name) && !common.IsHexAddress(target) {
			name, target = target, name
		}
		address := common.HexToAddress(target)
		switch {
		case common.IsHexAddress(target):
		case strings.Contains(target, "."):
			if address, _, err = c.resolve("names", target); err != nil {
				return err
			}
		default:
			return errors.New(`names: write each as treasury = "0x…", with 40 hex digits or an ENS name`)
		}
		c.addName(address, name)
	}
	show.SetNames(c.Policy.Names)
	return nil
}

// addName makes a name stand for an address. An address is shown by its first.
func (c *Config) addName(address common.Address, name string) {
	key := strings.ToLower(name)
	if name == "" || slices.Contains(c.named[key], address) {
		return
	}
	c.named[key] = append(c.named[key], address)
	c.Reading.Names[key] = address
	if len(c.named[key]) > 1 {
		delete(c.Reading.Names, key)
	}
	if c.Policy.Names[address] == "" {
		c.Policy.Names[address] = safetext.Line(name)
	}
}
