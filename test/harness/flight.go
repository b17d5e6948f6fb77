package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
)

func KeyVariable(name string, w stage.Wallet) string {
	return fmt.Sprintf("%s=0x%x", name, crypto.FromECDSA(w.Key()))
}

func Recorder(t testing.TB, key stage.Wallet) Operator {
	return NewOperator(t).With(KeyVariable("RECKON_FLIGHT_KEY", key), "RECKON_FLIGHT_DIR=log")
}

func Steps(t testing.TB, list ...map[string]any) string {
	var text bytes.Buffer
	for _, step := range list {
		testkit.Must(t, json.NewEncoder(&text).Encode(step))
	}
	return text.String()
}

type Verification struct {
	Valid, Anchored bool
	Signer          common.Address
	Checks          []struct{ Name, Outcome, Text string }
	Witness         struct{ Block uint64 }
	Claim           struct {
		Verdict, Reason string
		Actor           common.Address
		SignerTied      bool
	}
}

func (v Verification) Outcomes() string {
	var list []string
	for _, c := range v.Checks {
		list = append(list, c.Outcome)
	}
	return strings.Join(list, " ")
}

// A Notarised is a chain with an attestation contract, a second one, and a way to mine what is sent.
type Notarised struct {
	*stage.World
	EAS, Registry, OtherEAS common.Address
	MinePending             func(from common.Address)
}

func OwnNotary(t *testing.T) Notarised {
	w, node := testkit.World(t, 1337)
	eas := w.NewNotary()
	return Notarised{w, eas, eas, w.NewNotary(), func(from common.Address) { w.Mine(node.Pending(from)...) }}
}
