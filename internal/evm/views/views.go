// Package views assembles EVM code that makes many views in one eth_call. The code is run as a
// contract's creation, so it needs nothing to be deployed, and works at any block of any chain.
package views

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
)

// These are all from 2017 or before, so that the code runs on old state too.
const (
	opMul         = 0x02
	opIsZero      = 0x15
	opBalance     = 0x31
	opExtCodeSize = 0x3b
	opMLoad       = 0x51
	opMStore      = 0x52
	opPush1       = 0x60
	opDup1        = 0x80
	opReturn      = 0xf3
	opStaticCall  = 0xfa
)

const (
	wordSize = common.HashLength
	// viewGas keeps one view that never ends from failing the rest.
	viewGas = 100_000
)

// ReaderHead is how many words a Reader returns before those of its views.
const ReaderHead = 2

// Reader returns a word with the size of an account's code, one with its ether if it has code,
// and then the first word of each view. That of a view that fails is zero.
func Reader(account common.Address, views []chains.View) []byte {
	var c code
	c.pushBytes(account[:]).op(opExtCodeSize, opDup1).store(0)
	c.op(opIsZero, opIsZero).pushBytes(account[:]).op(opBalance, opMul).store(wordSize)
	return c.read(views)
}

// Balances is Reader with the account's ether, whether or not it has code.
func Balances(account common.Address, views []chains.View) []byte {
	var c code
	c.pushBytes(account[:]).op(opExtCodeSize).store(0)
	c.pushBytes(account[:]).op(opBalance).store(wordSize)
	return c.read(views)
}

// read ends the code with the views.
func (c *code) read(views []chains.View) []byte {
	resultSize := (ReaderHead + len(views)) * wordSize
	calldata := resultSize
	for i, view := range views {
		at := calldata
		for word := range slices.Chunk(view.Data, wordSize) {
			c.pushBytes(common.RightPadBytes(word, wordSize)).store(at)
			at += wordSize
		}
		result := (ReaderHead + i) * wordSize
		c.push(wordSize, result, len(view.Data), calldata).pushBytes(view.To[:]).push(viewGas).op(opStaticCall)
		c.push(result).op(opMLoad, opMul).store(result)
	}
	return *c.push(resultSize, 0).op(opReturn)
}

type code []byte

func (c *code) op(ops ...byte) *code {
	*c = append(*c, ops...)
	return c
}

func (c *code) pushBytes(value []byte) *code { return c.op(opPush1 + byte(len(value)-1)).op(value...) }

func (c *code) push(numbers ...int) *code {
	for _, n := range numbers {
		c.pushBytes([]byte{byte(n >> 16), byte(n >> 8), byte(n)})
	}
	return c
}

// store puts the top of the stack into memory.
func (c *code) store(offset int) { c.push(offset).op(opMStore) }
