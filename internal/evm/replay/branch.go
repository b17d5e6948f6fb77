package replay

import (
	"math"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/params"
	"github.com/holiman/uint256"
)

// A run that has guessed is only good for learning what else it reads, and its guess usually fails the next
// require. So from then on it is forced past each branch that can only revert. Nothing that it computes is used.

const (
	// lookahead is how many instructions are followed to see whether a branch must revert.
	lookahead = 400
	// maxForced ends a loop that only a failed check would have.
	maxForced = 2000
	// maxWalked bounds the instructions that are followed for one run, since anybody can put code in a block.
	// What it finds is kept, so the next run gets further.
	maxWalked = 300_000
	// reach is how much of the stack a walk starts with.
	reach = 32
	// opaque stands on the stack for what is not known to be a place in the code.
	opaque = math.MaxUint64
)

// A branch is one way out of a JUMPI.
type branch struct {
	code  common.Hash
	pc    uint64
	jumps bool
}

// forceBranch is the tracer's hook. go-ethereum lends it the live stack.
// Were that a copy, a replay would only be slower.
func (m *machine) forceBranch(pc uint64, op byte, _, _ uint64, scope tracing.OpContext, _ []byte, _ int, err error) {
	if vm.OpCode(op) != vm.JUMPI || err != nil {
		return
	}
	frame, ok := scope.(*vm.ScopeContext)
	if !ok || frame.Contract.CodeHash == (common.Hash{}) { // a constructor has no hash to be known by
		return
	}
	stack := scope.StackData()
	target := &stack[len(stack)-1]
	condition := &stack[len(stack)-2]
	rest := stack[max(0, len(stack)-2-reach) : len(stack)-2]
	taken := branch{frame.Contract.CodeHash, pc, !condition.IsZero()}
	avoid, known := m.block.deadEnds[taken]
	if !known && m.walked < maxWalked {
		way, other := pc+1, place(target)
		if taken.jumps {
			way, other = other, way
		}
		code := frame.Contract.Code
		avoid = m.mustRevert(code, way, taken.jumps, rest) && !m.mustRevert(code, other, !taken.jumps, rest)
		m.block.deadEnds[taken] = avoid
	}
	if !avoid {
		return
	}
	m.forced++
	if m.forced > maxForced {
		m.evm.Cancel()
	} else if taken.jumps {
		condition.Clear()
	} else {
		condition.SetOne()
	}
}

func place(value *uint256.Int) uint64 {
	if !value.IsUint64() {
		return opaque
	}
	return value.Uint64()
}

// instructions gives each opcode's effect on the stack.
var instructions, _ = vm.LookupInstructionSet(params.Rules{IsOsaka: true})

// A walk follows every path from a place in the code, knowing only the constants on the stack.
type walk struct {
	code  []byte
	steps int
	// forks holds the branches that are being followed already, each with its stack's height.
	forks map[[2]uint64]bool
}

func (m *machine) mustRevert(code []byte, pc uint64, jumped bool, stack []uint256.Int) bool {
	places := make([]uint64, len(stack))
	for i := range stack {
		places[i] = place(&stack[i])
	}
	w := walk{code: code, forks: map[[2]uint64]bool{}}
	defer func() { m.walked += reach + w.steps }()
	if jumped {
		return w.jump(pc, places)
	}
	return w.from(pc, places)
}

// jump takes a bad destination for a revert, since that is how old compilers wrote one.
func (w *walk) jump(to uint64, stack []uint64) bool {
	return to != opaque && (to >= uint64(len(w.code)) || vm.OpCode(w.code[to]) != vm.JUMPDEST || w.from(to, stack))
}

func (w *walk) from(pc uint64, stack []uint64) bool {
	for ; pc < uint64(len(w.code)) && w.steps < lookahead; pc, w.steps = pc+1, w.steps+1 {
		op, top := vm.OpCode(w.code[pc]), len(stack)-1
		pops, limit := instructions[op].Stack()
		switch {
		case op == vm.STOP, op == vm.RETURN, op == vm.SELFDESTRUCT, op == vm.SSTORE,
			op == vm.CALL, op == vm.STATICCALL, op == vm.DELEGATECALL:
			return false
		case op == vm.REVERT, !instructions[op].HasCost():
			return true
		case pops > len(stack):
			return false
		case op == vm.JUMP:
			w.steps++
			return w.jump(stack[top], stack[:top])
		case op == vm.JUMPI:
			fork := [2]uint64{pc, uint64(len(stack))}
			if w.forks[fork] {
				return true // a loop, as in copying the reason, ends where its other ways out do
			}
			w.forks[fork] = true
			if !w.jump(stack[top], slices.Clone(stack[:top-1])) {
				return false
			}
			stack = stack[:top-1]
		case op.IsPush():
			size := uint64(op - vm.PUSH0)
			stack = append(stack, place(new(uint256.Int).SetBytes(w.code[pc+1:min(pc+1+size, uint64(len(w.code)))])))
			pc += size
		case op >= vm.DUP1 && op <= vm.DUP16:
			stack = append(stack, stack[top-int(op-vm.DUP1)])
		case op >= vm.SWAP1 && op <= vm.SWAP16:
			other := top - int(op-vm.SWAP1) - 1
			stack[top], stack[other] = stack[other], stack[top]
		case op == vm.AND && stack[top] != opaque && stack[top-1] != opaque: // a function's address is often masked
			stack = append(stack[:top-1], stack[top]&stack[top-1])
		default:
			pushes := int(params.StackLimit) + pops - limit
			stack = append(stack[:len(stack)-pops], slices.Repeat([]uint64{opaque}, pushes)...)
		}
	}
	return false
}
