package record

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/chain"
	"github.com/reckon/reckon/internal/safetext"
	"github.com/reckon/reckon/reconcile"
)

var errNoStatus = errors.New(`"status" is missing: give "success", "failure" or "pending"`)

// parse reads a line's fields, or returns nil for a blank line.
func parse(line []byte) (*reconcile.Execution, error) {
	if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) == 0 {
		return nil, nil
	}
	if line[0] != '{' {
		return nil, fmt.Errorf("not a JSON object: %q", safetext.Clip(string(line), 30))
	}
	o := object{problem: new(error)}
	if err := json.Unmarshal(line, &o.fields, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, syntaxError(err)
	}
	e := &reconcile.Execution{
		ID:       o.text("id"),
		Time:     read(o, "time", parseTime),
		ChainID:  read(o, "chainId", chain.ParseID),
		Agent:    read(o, "agent", parseAddress),
		Action:   o.text("action"),
		Status:   read(o, "status", parseStatus),
		TxHash:   read(o, "txHash", parseHash),
		Error:    o.text("error"),
		Nonce:    read(o, "nonce", parseNonce),
		Intent:   o.text("intent"),
		ReadOnly: read(o, "readOnly", parseBool),
	}
	if c, ok := o.nested("claim"); ok {
		e.Claim = parseClaim(c)
	}
	if q, ok := o.nested("expectedOut"); ok {
		e.ExpectedOut = &reconcile.Quote{Asset: need(q, "asset", parseAsset), Amount: need(q, "amount", parseAmount)}
	}
	if !e.HasHash() {
		o.refuseMisnamedHash()
	}
	if e.ID == "" {
		sum := sha256.Sum256(line)
		e.ID = hex.EncodeToString(sum[:8])
	}
	return e, *o.problem
}

func syntaxError(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok:
		return fmt.Errorf("not valid JSON: %w", err)
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("the field %q is given twice", safetext.Clip(syntax.JSONPointer.LastToken(), 40))
	}
	return fmt.Errorf("not valid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
}

// ParseClaim reads a claim's JSON object.
func ParseClaim(text []byte) (*reconcile.Claim, error) {
	o := object{fields: map[string]jsontext.Value{"claim": text}, problem: new(error)}
	inner, _ := o.nested("claim")
	return parseClaim(inner), *o.problem
}

func parseClaim(o object) *reconcile.Claim {
	c := &reconcile.Claim{Kind: reconcile.ClaimKind(o.text("kind"))}
	switch c.Kind {
	case reconcile.NativeTransfer:
		c.To, c.Amount = need(o, "to", parseAddress), need(o, "value", parseAmount)
	case reconcile.TokenTransfer:
		c.Token, c.To, c.Amount = need(o, "token", parseToken), need(o, "to", parseAddress), need(o, "amount", parseAmount)
	case reconcile.TokenApproval:
		c.Token, c.To, c.Amount = need(o, "token", parseToken), need(o, "spender", parseAddress), need(o, "amount", parseAmount)
	case reconcile.ContractCall:
		c.To, c.Data, c.Amount = need(o, "to", parseAddress), read(o, "data", parseHex), read(o, "value", parseAmount)
	default:
		o.fail("kind", string(c.Kind), errors.New("give native.transfer, erc20.transfer, erc20.approve or call"))
	}
	return c
}

// An object reads fields one by one, and keeps the first problem.
type object struct {
	fields  map[string]jsontext.Value
	prefix  string
	problem *error
}

// text is a field's string, or the JSON of any other value. Null is absent.
func (o object) text(name string) string {
	raw := o.fields[name]
	switch raw.Kind() {
	case 0, 'n':
		return ""
	case '"':
		raw, _ = jsontext.AppendUnquote(nil, raw) // invalid UTF-8 is replaced, and is all that can be wrong here
	}
	return strings.ToValidUTF8(string(raw), "\ufffd")
}

func (o object) nested(name string) (object, bool) {
	inner := object{prefix: name + ".", problem: o.problem}
	if o.text(name) == "" {
		return inner, false
	}
	if json.Unmarshal(o.fields[name], &inner.fields, jsontext.AllowInvalidUTF8(true)) != nil {
		o.fail(name, o.text(name), errors.New("give a JSON object"))
	}
	return inner, true
}

func (o object) fail(name, value string, err error) {
	switch {
	case *o.problem != nil:
	case value == "":
		*o.problem = fmt.Errorf("%q is missing: %w", o.prefix+name, err)
	default:
		*o.problem = fmt.Errorf("%q is %q: %w", o.prefix+name, safetext.Clip(value, 70), err)
	}
}

// refuseMisnamedHash keeps a hash under another name from being judged a phantom.
func (o object) refuseMisnamedHash() {
	for name := range o.fields {
		switch strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(name)) {
		case "txhash", "hash", "transactionhash", "tx", "txid", "userophash", "safetxhash":
			if name != "txHash" && o.text(name) != "" && *o.problem == nil {
				*o.problem = fmt.Errorf(`the hash is under %q: name it "txHash"`, name)
			}
		}
	}
}

func read[T any](o object, name string, parse func(string) (T, error)) (value T) {
	if strings.TrimSpace(o.text(name)) == "" {
		return value
	}
	return need(o, name, parse)
}

func need[T any](o object, name string, parse func(string) (T, error)) T {
	text := strings.TrimSpace(o.text(name))
	value, err := parse(text)
	if err != nil {
		o.fail(name, text, err)
	}
	return value
}

func parseStatus(text string) (reconcile.Status, error) {
	switch status := reconcile.Status(strings.ToLower(text)); status {
	case reconcile.StatusSuccess, reconcile.StatusFailure, reconcile.StatusPending:
		return status, nil
	}
	return "", errors.New(`give "success", "failure" or "pending"`)
}

func parseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339Nano, text)
	if err != nil || t.Year() < 1970 {
		return time.Time{}, errors.New("give a time with its zone, such as 2026-12-01T09:30:00Z")
	}
	return t.UTC(), nil
}

func parseBool(text string) (bool, error) {
	if text != "true" && text != "false" {
		return false, errors.New("give true or false")
	}
	return text == "true", nil
}

func parseHex(text string) ([]byte, error) {
	data, err := hex.AppendDecode([]byte{}, []byte(strings.TrimPrefix(strings.ToLower(text), "0x")))
	if err != nil {
		return nil, errors.New("give 0x and an even number of hex digits")
	}
	return data, nil
}

// parseHash takes "0x", which some wallets print when they have no hash, as none.
func parseHash(text string) (common.Hash, error) {
	data, err := parseHex(text)
	if err != nil || (len(data) != common.HashLength && len(data) != 0) {
		return common.Hash{}, errors.New("a hash is 0x and 64 hex digits")
	}
	return common.BytesToHash(data), nil
}

func parseAddress(text string) (common.Address, error) {
	if !common.IsHexAddress(text) {
		return common.Address{}, errors.New("an address is 0x and 40 hex digits")
	}
	return common.HexToAddress(text), nil
}

func parseToken(text string) (common.Address, error) {
	token, err := parseAddress(text)
	if err == nil && token == (common.Address{}) {
		err = errors.New("for the chain's own coin, use the kind native.transfer")
	}
	return token, err
}

func parseAsset(text string) (common.Address, error) {
	if text == "native" {
		return common.Address{}, nil
	}
	return parseAddress(text)
}

func parseAmount(text string) (*big.Int, error) {
	var amount big.Int
	if strings.ContainsAny(text, `+-"\`) || text == "" || chain.Unmarshal([]byte(`"`+text+`"`), &amount) != nil || amount.BitLen() > 256 {
		return nil, errors.New(`give a whole number of base units as a string, such as "250000"`)
	}
	return &amount, nil
}

func parseNonce(text string) (*uint64, error) {
	n, err := parseAmount(text)
	if err != nil {
		return nil, errors.New("give a whole number")
	}
	if !n.IsUint64() {
		return nil, nil // a user operation's keyed nonce, which is no account nonce
	}
	return new(n.Uint64()), nil
}
