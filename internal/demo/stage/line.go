package stage

import (
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/evm/abi"
)

// A Line is an execution as an agent writes it.
type Line struct {
	ID          string         `json:"id,omitzero"`
	Time        time.Time      `json:"time,omitzero"`
	ChainID     uint64         `json:"chainId,omitzero"`
	Agent       common.Address `json:"agent,omitzero"`
	Action      string         `json:"action,omitzero"`
	Status      string         `json:"status"`
	TxHash      common.Hash    `json:"txHash,omitzero"`
	OrderUID    string         `json:"orderUid,omitzero"`
	Error       string         `json:"error,omitzero"`
	Nonce       *uint64        `json:"nonce,omitzero"`
	Intent      string         `json:"intent,omitzero"`
	ReadOnly    bool           `json:"readOnly,omitzero"`
	Claim       *Claim         `json:"claim,omitzero"`
	ExpectedOut *Quote         `json:"expectedOut,omitzero"`
}

// A Quote is a line's expectedOut.
type Quote struct {
	Asset  common.Address `json:"asset"`
	Amount uint64         `json:"amount,string"`
}

// A Claim is a line's claim.
type Claim struct {
	Kind    string         `json:"kind"`
	Token   common.Address `json:"token,omitzero"`
	To      common.Address `json:"to,omitzero"`
	From    common.Address `json:"from,omitzero"`
	Spender common.Address `json:"spender,omitzero"`
	Amount  string         `json:"amount,omitzero"`
	Value   string         `json:"value,omitzero"`
	Data    hexutil.Bytes  `json:"data,omitzero"`
}

// Bytes is the line, with its newline.
func (l Line) Bytes() []byte {
	text, err := json.Marshal(l)
	if err != nil {
		panic(err)
	}
	return append(text, '\n')
}

// Claim is what an agent would claim for the call.
func (c Call) Claim() *Claim {
	if args, ok := abi.Transfer.Decode(c.Data); ok {
		return &Claim{Kind: "erc20.transfer", Token: c.To, To: args.At(0).Address(), Amount: args.At(1).Int().String()}
	}
	if args, ok := abi.Approve.Decode(c.Data); ok {
		spender, amount := args.At(0).Address(), args.At(1).Int()
		return &Claim{Kind: "erc20.approve", Token: c.To, Spender: spender, Amount: amount.String()}
	}
	if len(c.Data) == 0 {
		return &Claim{Kind: "native.transfer", To: c.To, Value: strconv.FormatUint(c.Value, 10)}
	}
	return c.CallClaim()
}

// CallClaim claims the call itself, whatever it does.
func (c Call) CallClaim() *Claim {
	return &Claim{Kind: "call", To: c.To, Data: c.Data, Value: strconv.FormatUint(c.Value, 10)}
}
