package replay

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/runtime"
	"github.com/holiman/uint256"
)

func assemble(ops ...vm.OpCode) (code []byte) {
	for _, op := range ops {
		code = append(code, byte(op))
	}
	return code
}

func TestOnlyABranchThatMustRevertIsADeadEnd(t *testing.T) {
	const push, zero, label = vm.PUSH1, vm.PUSH0, vm.JUMPDEST
	for name, c := range map[string]struct {
		code  []byte
		stack []uint256.Int
		want  bool
	}{
		"a revert":  {code: assemble(zero, zero, vm.REVERT), want: true},
		"an assert": {code: assemble(vm.INVALID), want: true},
		"a throw":   {code: assemble(zero, vm.JUMP), want: true},
		"a revert in the caller": {
			code: assemble(vm.JUMP, vm.STOP, label, vm.INVALID), stack: []uint256.Int{{2}}, want: true,
		},
		"a loop and then a revert": {code: assemble(label, vm.GAS, zero, vm.JUMPI, vm.INVALID), want: true},
		"a stop":                   {code: assemble(vm.STOP, vm.INVALID)},
		"the code's end":           {code: assemble(push)},
		"a way round the revert":   {code: assemble(vm.GAS, push, 5, vm.JUMPI, vm.INVALID, label, vm.STOP)},
		"a computed jump":          {code: assemble(vm.GAS, vm.JUMP, vm.INVALID)},
		"an endless loop":          {code: assemble(label, zero, vm.JUMP)},
	} {
		if got := new(machine).mustRevert(c.code, 0, false, c.stack); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestCodeFullOfBranchesCostsABoundedSearch(t *testing.T) {
	code := slices.Concat(slices.Repeat(assemble(vm.PUSH0), 1000),
		slices.Repeat(assemble(vm.PUSH0, vm.PUSH0, vm.JUMPI), 7000))
	deployed := &machine{block: &Block{deadEnds: map[branch]bool{}}}
	_, _, err := runtime.Execute(code, nil,
		&runtime.Config{EVMConfig: vm.Config{Tracer: &tracing.Hooks{OnOpcode: deployed.forceBranch}}})
	if err != nil || deployed.walked < maxWalked || deployed.walked > maxWalked+4*lookahead {
		t.Errorf("it followed %d instructions: %v", deployed.walked, err)
	}
	constructor := &machine{block: &Block{deadEnds: map[branch]bool{}}}
	_, _, _, err = runtime.Create(code,
		&runtime.Config{EVMConfig: vm.Config{Tracer: &tracing.Hooks{OnOpcode: constructor.forceBranch}}})
	if err != nil || constructor.walked > 0 {
		t.Errorf("it followed %d instructions of a constructor: %v", constructor.walked, err)
	}
}

// FuzzWalk reads code that anybody may have deployed.
func FuzzWalk(f *testing.F) {
	random := rand.NewChaCha8([32]byte{1})
	for range 200 {
		code := make([]byte, 64)
		_, _ = random.Read(code) // it cannot fail
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		w := walk{code: code, forks: map[[2]uint64]bool{}}
		w.from(0, make([]uint64, 20))
		if w.steps > 2*lookahead {
			t.Errorf("%d steps", w.steps)
		}
	})
}
