package chains

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

// A registry is never changed once it is in use.
type registry struct {
	rows   []*Chain
	byID   map[uint64]*Chain
	byName map[string]*Chain
}

var current atomic.Pointer[registry]

func init() {
	if err := Configure(nil); err != nil {
		panic(err) // two built-in rows share a name
	}
}

// Configure makes the registry hold the built-in chains and the operator's, for the whole process.
// A row replaces a built-in one with its id.
func Configure(configured []*Chain) error {
	r := &registry{byID: map[uint64]*Chain{}, byName: map[string]*Chain{}}
	for _, row := range builtIn {
		if !slices.ContainsFunc(configured, func(c *Chain) bool { return c.ID == row.ID }) {
			r.rows = append(r.rows, row)
		}
	}
	r.rows = append(r.rows, configured...)
	for _, row := range r.rows {
		if other := r.byID[row.ID]; other != nil {
			return fmt.Errorf("%s and %s both have the id %d", other.Name, row.Name, row.ID)
		}
		r.byID[row.ID] = row
		for _, name := range append([]string{row.Name}, row.Aliases...) {
			if other := r.byName[nameKey(name)]; other != nil && other != row {
				return fmt.Errorf("the name %s is taken by chain %d", name, other.ID)
			}
			r.byName[nameKey(name)] = row
		}
	}
	current.Store(r)
	return nil
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func nameKey(name string) string { return separators.Replace(strings.ToLower(name)) }

// Known is a chain's row, which must not be changed. An unknown chain is named by its id, and has no coin.
func Known(id uint64) *Chain {
	if row := current.Load().byID[id]; row != nil {
		return row
	}
	return &Chain{ID: id, Name: fmt.Sprintf("chain %d", id)}
}

// BuiltIn is a chain's row as reckon ships it, or nil.
func BuiltIn(id uint64) *Chain {
	if i := slices.IndexFunc(builtIn, func(c *Chain) bool { return c.ID == id }); i >= 0 {
		return builtIn[i]
	}
	return nil
}

// Names lists the known chains, each by the name that it is shown under.
func Names() (names []string) {
	for _, row := range current.Load().rows {
		names = append(names, row.Name)
	}
	return names
}

// ParseID reads a chain's name in any style, or its id in decimal, hex or CAIP-2.
func ParseID(text string) (uint64, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	var id uint64
	if err := parseUint([]byte(strings.TrimPrefix(name, "eip155:")), &id); err == nil && id != 0 {
		return id, nil
	}
	if row := current.Load().byName[nameKey(name)]; row != nil {
		return row.ID, nil
	}
	if strings.HasPrefix(name, "solana") {
		return 0, errors.New("reckon reads only EVM chains")
	}
	return 0, fmt.Errorf("unknown chain %.40q: give its id, or a name such as mainnet, base or base-sepolia", text)
}
