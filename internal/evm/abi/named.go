package abi

import (
	"math/big"
	"reflect"
	"slices"
	"strings"
)

// Amount finds, in calldata that the dictionary can read, the first uint256 with one of these names.
// It looks inside structs, and passes over a leading underscore. It returns nil if there is none.
func (d Dictionary) Amount(data []byte, names ...string) *big.Int {
	r := d.readSelected(kindFunction, data)
	if r == nil {
		return nil
	}
	for _, arg := range r.args {
		if amount := findAmount(arg.param, arg.value, names); amount != nil {
			return amount
		}
	}
	return nil
}

func findAmount(p param, value reflect.Value, names []string) *big.Int {
	if p.Type == "uint256" && slices.Contains(names, strings.TrimPrefix(p.Name, "_")) {
		amount, _ := value.Interface().(*big.Int)
		return amount
	}
	if p.Type != "tuple" {
		return nil
	}
	for i, field := range p.Fields {
		if amount := findAmount(field, value.Field(i), names); amount != nil {
			return amount
		}
	}
	return nil
}
