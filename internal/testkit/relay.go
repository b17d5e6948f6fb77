package testkit

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
)

// A Mishap is how a KeeperHub treats one request for a transfer. The zero value relays it, and says so.
type Mishap struct {
	// Unsent relays nothing, Twice relays it twice, and Extra is added to the amount.
	Unsent, Twice bool
	Extra         uint64
	// Status replaces "completed". "failed" frees the idempotency key.
	Status string
	// ReplyLacksHash keeps the hash to the status route, and NoHash gives it nowhere.
	ReplyLacksHash, NoHash bool
	// LastOnly keeps quiet about the first of two.
	LastOnly bool
	// LoseReply closes the connection in place of the answer, and LoseRequest before anything is done.
	LoseReply, LoseRequest bool
	// Refuse, with Body, is an HTTP status to answer with before anything is done.
	Refuse int
	Body   Object
}

// A Chain lets a KeeperHub act on a staged one. It calls use with the world, while nothing else does.
type Chain func(use func(*stage.World))

type relay struct {
	chain   Chain
	wallet  stage.Wallet
	mishaps []Mishap
	kept    map[string]keptReply
	keys    []string
}

type keptReply struct{ request, reply Object }

// A response is an answer with another status than 200, or with status 0 a connection that closes.
type response struct {
	status int
	body   Object
}

// Relay makes transfers real: they go through the gas station, from a wallet that must be the account's.
func (k *KeeperHub) Relay(chain Chain, wallet stage.Wallet) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.relay, k.limit = &relay{chain: chain, wallet: wallet, kept: map[string]keptReply{}}, 10_000
}

// Plan sets what befalls the next requests that are not simulations.
func (k *KeeperHub) Plan(mishaps ...Mishap) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.relay.mishaps = mishaps
}

// Keys lists the idempotency key of each such request so far.
func (k *KeeperHub) Keys() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.relay.keys)
}

// readTransfer takes whole units, of 18 decimals or of a staged token's 6, as the service does.
func readTransfer(body Object, chainID uint64, extra uint64) (call stage.Call, err error) {
	text := func(name string) string { s, _ := body[name].(string); return s }
	to := text("recipientAddress")
	token := text("tokenAddress")
	scale := int64(1e18)
	if token != "" {
		scale = stage.Dollar
	}
	amount, ok := new(big.Rat).SetString(text("amount"))
	isDecimal := ok && strings.Trim(text("amount"), "0123456789.") == ""
	if isDecimal {
		amount.Mul(amount, big.NewRat(scale, 1))
	}
	switch {
	case fmt.Sprint(body["chainId"]) != fmt.Sprint(chainID) || body["network"] != nil:
		return call, fmt.Errorf("unsupported chain: %v", body["chainId"])
	case !common.IsHexAddress(to) || (to != strings.ToLower(to) && to != common.HexToAddress(to).Hex()):
		return call, fmt.Errorf("invalid recipient address: %s", to)
	case !isDecimal || !amount.IsInt() || !amount.Num().IsUint64():
		return call, fmt.Errorf("invalid amount: %v", body["amount"])
	case token != "":
		return stage.Transfer(common.HexToAddress(token), common.HexToAddress(to), amount.Num().Uint64()+extra), nil
	}
	return stage.Call{To: common.HexToAddress(to), Value: amount.Num().Uint64() + extra}, nil
}

func (k *KeeperHub) transfer(r *http.Request) (answer any) {
	var body Object
	if json.NewDecoder(r.Body).Decode(&body) != nil || r.Header.Get("Content-Type") != "application/json" {
		return response{http.StatusBadRequest, Object{"error": "Invalid JSON body"}}
	}
	simulate, isFlag := body["simulate"].(bool)
	if (body["simulate"] != nil && !isFlag) || r.URL.Query().Has("simulate") {
		refusal := Object{"error": "simulate must be a boolean", "code": "unsupported_param"}
		return response{http.StatusBadRequest, refusal}
	}
	k.relay.chain(func(w *stage.World) {
		switch call, err := readTransfer(body, w.ChainID, 0); {
		case err != nil:
			answer = response{http.StatusBadRequest, Object{"error": err.Error()}}
		case simulate:
			answer = Object{
				"success":     true,
				"status":      "simulated",
				"from":        k.wallet,
				"to":          call.To.Hex(),
				"value":       fmt.Sprint(call.Value),
				"wouldRevert": false,
			}
		default:
			answer = k.execute(w, r.Header.Get("Idempotency-Key"), body)
		}
	})
	return answer
}

func (k *KeeperHub) execute(w *stage.World, key string, body Object) response {
	x := k.relay
	var m Mishap
	x.keys = append(x.keys, key)
	if len(x.mishaps) > 0 {
		m, x.mishaps = x.mishaps[0], x.mishaps[1:]
	}
	if m.LoseRequest || m.Refuse != 0 {
		return response{m.Refuse, m.Body}
	}
	kept, known := x.kept[key]
	switch {
	case known && !reflect.DeepEqual(kept.request, body):
		return response{http.StatusConflict, Object{
			"code": "idempotency_conflict", "retryable": false, "originalExecutionId": kept.reply["executionId"],
		}}
	case known:
		kept.reply["idempotentReplay"] = true
	default:
		kept = keptReply{body, k.run(w, m, body)}
		if key != "" && m.Status != "failed" {
			x.kept[key] = kept
		}
	}
	if m.LoseReply {
		return response{}
	}
	return response{http.StatusAccepted, kept.reply}
}

func (k *KeeperHub) run(w *stage.World, m Mishap, body Object) (reply Object) {
	run := &KeeperHubRun{
		ID:      fmt.Sprintf("direct%015d", len(k.runs)),
		Status:  "completed",
		Started: k.now(),
		Fields:  Object{"type": "transfer", "network": fmt.Sprint(w.ChainID)},
	}
	k.runs[run.ID] = run
	if m.Status != "" {
		run.Status = m.Status
	}
	reply = Object{"executionId": run.ID, "status": run.Status}
	if run.Status == "failed" {
		run.Fields["error"], reply["error"] = "Transfer failed", "Transfer failed"
	}
	call, _ := readTransfer(body, w.ChainID, m.Extra) // it has been read once
	var receipts []Object
	for sent := 0; !m.Unsent && (sent == 0 || (m.Twice && sent == 1)); sent++ {
		hash := w.Send(stage.Relayer, w.Sponsored(k.relay.wallet, call)).Hex()
		if m.LastOnly {
			receipts = nil
		}
		receipt := Object{"hash": hash, "chainId": w.ChainID, "verified": true, "receiptStatus": "success"}
		receipts = append(receipts, receipt)
		if !m.NoHash {
			run.Fields["transactionHash"], run.Fields["receipts"] = hash, receipts
		}
		if !m.NoHash && !m.ReplyLacksHash && run.Status == "completed" {
			reply["transactionHash"] = hash
		}
	}
	return reply
}
