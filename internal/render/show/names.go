package show

import (
	"cmp"
	"maps"
	"strings"
	"sync/atomic"

	"github.com/ethereum/go-ethereum/common"
)

var names atomic.Pointer[map[common.Address]string]

func init() { SetNames(nil) }

// SetNames gives the operator's names for addresses to the whole process.
func SetNames(given map[common.Address]string) { names.Store(new(maps.Clone(given))) }

// NameOf is the operator's name for an address, or "".
func NameOf(a common.Address) string { return (*names.Load())[a] }

// Name is an address by its name, or else as Short writes it.
func Name(a common.Address) string { return cmp.Or(NameOf(a), Short(a)) }

// NameAndHex is a whole address, after its name if it has one.
func NameAndHex(a common.Address) string { return strings.TrimSpace(NameOf(a) + " " + Hex(a)) }

// ParseName reads a whole address, or the operator's name for one.
func ParseName(text string) (a common.Address, ok bool) {
	for address, name := range *names.Load() {
		if strings.EqualFold(name, text) {
			return address, true
		}
	}
	return common.HexToAddress(text), common.IsHexAddress(text) && strings.HasPrefix(text, "0x")
}
