package fuzzkit

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
)

// A LogCodec gives logs a form in which every change of a byte makes other logs that look real.
// An emitter or a topic is one byte, which picks among the first 256 that were packed.
type LogCodec struct{ words []common.Hash }

const longestData = 255

// Pack writes each log as its emitter, a count and its topics, and a length and its data, which is cut to 255 bytes.
func (c *LogCodec) Pack(logs ...chains.Log) (packed []byte) {
	index := func(word common.Hash) byte {
		if !slices.Contains(c.words, word) {
			c.words = append(c.words, word)
		}
		return byte(slices.Index(c.words, word))
	}
	for _, l := range logs {
		packed = append(packed, index(common.BytesToHash(l.Address[:])), byte(len(l.Topics)))
		for _, topic := range l.Topics {
			packed = append(packed, index(topic))
		}
		data := l.Data[:min(len(l.Data), longestData)]
		packed = append(append(packed, byte(len(data))), data...)
	}
	return packed
}

// Unpack reads any bytes. Some log must have been packed.
func (c *LogCodec) Unpack(packed []byte) (logs []chains.Log) {
	next := func() (n int) {
		if len(packed) > 0 {
			n = int(packed[0])
			packed = packed[1:]
		}
		return n
	}
	word := func() common.Hash { return c.words[next()%len(c.words)] }
	for len(packed) > 0 {
		l := chains.Log{Address: common.BytesToAddress(word().Bytes())}
		for range next() % 6 { // one more than the EVM allows
			l.Topics = append(l.Topics, word())
		}
		length := next()
		length = min(length, len(packed))
		l.Data, packed = packed[:length:length], packed[length:]
		logs = append(logs, l)
	}
	return logs
}
