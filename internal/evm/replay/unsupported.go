package replay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"

	"github.com/reckon/reckon/internal/render/show"
)

// This file notices what reckon cannot run, so that it is named as the reason and the endpoint is not blamed.

var errUnsupported = errors.New("reckon cannot run this")

// giveUp voids the run. The words complete "the transaction …".
func (m *machine) giveUp(format string, args ...any) {
	m.run.unsupported = cmp.Or(m.run.unsupported, fmt.Sprintf(format, args...)+", which reckon cannot run")
}

// addUnsupported puts in precompiles that void any run that calls them.
func (m *machine) addUnsupported(names map[common.Address]string) {
	for address, name := range names {
		m.precompiles[address] = unsupportedPrecompile{m, name}
	}
}

type unsupportedPrecompile struct {
	m    *machine
	name string
}

func (p unsupportedPrecompile) Name() string              { return p.name }
func (p unsupportedPrecompile) RequiredGas([]byte) uint64 { return 0 }

func (p unsupportedPrecompile) Run([]byte) ([]byte, error) {
	p.m.giveUp("calls %s, a precompile of this chain", p.name)
	return nil, errUnsupported
}

// No EVM code can start with 0xef (EIP-3541), so chains mark with it the accounts that run something else.
var (
	nativeCodePrefix = []byte{0xef}
	stylusPrefix     = []byte{0xef, 0xf0}
)

// checkCodeIsEVM looks into a call or a deployment that failed.
func (m *machine) checkCodeIsEVM(callee common.Address, output []byte, err error) {
	_, onNitro := m.block.family.(nitro)
	if onNitro && errors.Is(err, vm.ErrInvalidCode) && bytes.HasPrefix(output, stylusPrefix) {
		m.giveUp("deploys a Stylus program")
	}
	if _, invalid := errors.AsType[*vm.ErrInvalidOpCode](err); !invalid {
		return
	}
	code := m.GetCode(callee)
	if delegate, delegated := types.ParseDelegation(code); delegated {
		code = m.GetCode(delegate)
	}
	switch {
	case bytes.HasPrefix(code, stylusPrefix):
		m.giveUp("calls %s, a Stylus program", show.Short(callee))
	case bytes.HasPrefix(code, nativeCodePrefix):
		m.giveUp("calls %s, a precompile of this chain", show.Short(callee))
	}
}
