package flight

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json/jsontext"
)

// This file is a step's line in steps.jsonl. It is written by hand so that hidden
// values keep their exact bytes, and read by hand so that no line has two meanings.

const seqPrefix = `{"seq":`

func (s *Step) appendLine(b []byte) []byte {
	hexMember := func(name string, data []byte) {
		b = append(hex.AppendEncode(append(append(append(b, `,"`...), name...), `":"0x`...), data), '"')
	}
	b = strconv.AppendUint(append(b, seqPrefix...), s.Seq, 10)
	b = append(append(b, `,"kind":"`...), s.Kind...)
	b, _ = jsontext.AppendQuote(append(b, `","name":`...), s.Name) // it was checked to be valid UTF-8
	b = s.Time.AppendFormat(append(b, `,"time":"`...), time.RFC3339Nano)
	b = append(append(append(b, `","status":"`...), s.Status...), '"')
	if s.TxHash != (common.Hash{}) {
		hexMember("txHash", s.TxHash[:])
	}
	if s.ChainID != 0 {
		b = strconv.AppendUint(append(b, `,"chainId":`...), s.ChainID, 10)
	}
	for i, value := range s.values() {
		if *value != nil {
			b = append(append(append(append(b, `,"`...), fields[i]...), `":`...), *value...)
		}
	}
	hexMember("salts", slices.Concat(s.salts[0][:], s.salts[1][:], s.salts[2][:], s.salts[3][:]))
	hexMember("prev", s.Prev[:])
	hexMember("hash", s.Hash[:])
	return append(b, '}')
}

// storedOrder is the members of a line. Each comes at most once, and in this order.
var storedOrder = []string{
	"seq", "kind", "name", "time", "status", "txHash", "chainId",
	"prompt", "args", "result", "claim", "salts", "prev", "hash",
}

// parseStep reads a line, without checking its hash.
func parseStep(line []byte) (s Step, err error) {
	order := storedOrder
	err = eachMember(line, func(name string, value jsontext.Value) (err error) {
		at := slices.Index(order, name)
		if at < 0 {
			return fmt.Errorf("%.40q is out of place", name)
		}
		order = order[at+1:]
		if err := s.take(name, value); err != nil {
			return fmt.Errorf("its %q cannot be read", name)
		}
		return nil
	})
	if err == nil && (len(order) > 0 || !bytes.HasPrefix(line, []byte(seqPrefix))) {
		err = errors.New("it is incomplete")
	}
	if err != nil {
		return s, err
	}
	return s, s.validate()
}

func (s *Step) take(name string, value jsontext.Value) (err error) {
	text := func() string {
		var unquoted []byte
		unquoted, err = jsontext.AppendUnquote(make([]byte, 0, 64), value)
		return string(unquoted)
	}
	switch name {
	case "seq":
		s.Seq, err = strconv.ParseUint(string(value), 10, 53)
	case "kind":
		s.Kind = Kind(text())
	case "name":
		s.Name = text()
	case "time":
		err = s.Time.UnmarshalJSON(value)
		s.Time = s.Time.UTC()
	case "status":
		s.Status = Status(text())
	case "txHash":
		err = unhex(s.TxHash[:], value)
	case "chainId":
		s.ChainID, err = strconv.ParseUint(string(value), 10, 53)
	case "salts":
		var all [len(fields) * len(Salt{})]byte
		err = unhex(all[:], value)
		for i := range s.salts {
			s.salts[i] = Salt(all[i*len(Salt{}):])
		}
	case "prev":
		err = unhex(s.Prev[:], value)
	case "hash":
		err = unhex(s.Hash[:], value)
	default:
		*s.values()[slices.Index(fields[:], Field(name))] = bytes.Clone(value)
	}
	return err
}

func unhex(into []byte, quoted []byte) error {
	if len(quoted) != 2*len(into)+len(`"0x"`) || !bytes.HasPrefix(quoted, []byte(`"0x`)) {
		return hex.ErrLength
	}
	_, err := hex.Decode(into, quoted[3:len(quoted)-1])
	return err
}

// intact reports whether the step's content is what its Hash was made from.
func (s *Step) intact() bool {
	stub := s.stub()
	return stub.hash() == s.Hash
}

// seqOf reads only a line's number.
func seqOf(line []byte) (seq uint64, ok bool) {
	rest, ok := bytes.CutPrefix(line, []byte(seqPrefix))
	digits, _, _ := bytes.Cut(rest[:min(len(rest), 20)], []byte(","))
	seq, err := strconv.ParseUint(string(digits), 10, 53)
	return seq, ok && err == nil
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// eachMember walks a JSON object. A value is valid only during its visit.
func eachMember(object []byte, visit func(name string, value jsontext.Value) error) error {
	in := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(in)
	in.Reset(bytes.NewBuffer(object), foreign)
	malformed := func() error { return fmt.Errorf("it is not valid JSON after byte %d", in.InputOffset()) }
	if token, err := in.ReadToken(); err != nil || token.Kind() != '{' {
		return malformed()
	}
	for {
		token, err := in.ReadToken()
		if err != nil {
			return malformed()
		}
		if token.Kind() == '}' {
			break
		}
		name := token.String()
		value, err := in.ReadValue()
		if err != nil {
			return malformed()
		}
		if err := visit(name, value); err != nil {
			return err
		}
	}
	if _, err := in.ReadToken(); !errors.Is(err, io.EOF) {
		return malformed()
	}
	return nil
}
