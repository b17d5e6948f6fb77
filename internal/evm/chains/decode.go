package chains

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strconv"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Unmarshal decodes JSON that holds this package's types. Numbers may be hex or
// decimal, quoted or not, and null leaves a field at its zero value.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, tolerant) }

// Marshal writes what Unmarshal reads.
func Marshal(v any) ([]byte, error) { return json.Marshal(v, lean) }

// lean writes hex as go-ethereum's types do, without their garbage.
var lean = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	json.WithMarshalers(json.JoinMarshalers(
		json.MarshalToFunc(func(enc *jsontext.Encoder, v *common.Hash) error { return writeHex(enc, v[:]) }),
		json.MarshalToFunc(func(enc *jsontext.Encoder, v *common.Address) error { return writeHex(enc, v[:]) }),
		json.MarshalToFunc(func(enc *jsontext.Encoder, v *hexutil.Bytes) error { return writeHex(enc, *v) }),
	)),
)

func writeHex(enc *jsontext.Encoder, data []byte) error {
	return enc.WriteValue(append(hex.AppendEncode(append(enc.AvailableBuffer(), `"0x`...), data), '"'))
}

var tolerant = json.JoinOptions(
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	json.WithUnmarshalers(json.JoinUnmarshalers(
		scalar(parseUint),
		scalar(parseBig),
		scalar(func(text []byte, v *common.Hash) error { return parseFixed(text, v[:]) }),
		scalar(func(text []byte, v *common.Address) error { return parseFixed(text, v[:]) }),
		scalar(func(text []byte, v *hexutil.Bytes) (err error) {
			*v, err = hex.AppendDecode(nil, bytes.TrimPrefix(text, hexPrefix))
			return err
		}),
	)),
)

var hexPrefix = []byte("0x")

func scalar[T any](parse func(text []byte, v *T) error) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(dec *jsontext.Decoder, v *T) error {
		raw, err := dec.ReadValue()
		if err != nil || raw.Kind() == 'n' {
			return err
		}
		return parse(bytes.Trim(raw, `"`), v)
	})
}

func digits(text []byte) (string, int) {
	if rest, ok := bytes.CutPrefix(text, hexPrefix); ok {
		return string(rest), 16
	}
	return string(text), 10
}

func parseUint(text []byte, v *uint64) (err error) {
	s, base := digits(text)
	*v, err = strconv.ParseUint(s, base, 64)
	return err
}

func parseBig(text []byte, v *big.Int) error {
	if len(text) <= 80 {
		if _, ok := v.SetString(digits(text)); ok && v.Sign() >= 0 && v.BitLen() <= 256 {
			return nil
		}
	}
	return errors.New("it is not a quantity")
}

func parseFixed(text, into []byte) error {
	text = bytes.TrimPrefix(text, hexPrefix)
	if len(text) != 2*len(into) {
		return fmt.Errorf("it is not %d bytes of hex", len(into))
	}
	_, err := hex.Decode(into, text)
	return err
}
