package wrapper_test

import (
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/wrapper"
	"github.com/reckon/reckon/reconcile"
)

func TestAPanickingDecoderCostsOneVerdict(t *testing.T) {
	wrapper.AddPanickingDecoder(t)
	hash := common.Hash{1}
	e := &reconcile.Execution{Status: reconcile.StatusFailure, TxHash: hash}
	ev := &reconcile.Evidence{Tx: &chains.Tx{Hash: hash, To: &common.Address{2}},
		Receipt: &chains.Receipt{TxHash: hash, Status: new(uint64(1))}}
	r := reconcile.Judge(e, ev, reconcile.Policy{})
	if r.Verdict != reconcile.Unverifiable || !strings.Contains(r.Reason, "a bad decoder") || r.Landed != hash ||
		r.TookEffect() {
		t.Errorf("got %s: %s", r.Verdict, r.Reason)
	}
	if missing := reconcile.Needs(e, ev, reconcile.Policy{}); missing.Tx || len(missing.Queries) > 0 {
		t.Errorf("it goes on asking: %+v", missing)
	}
	if len(reconcile.Actions(e, ev, reconcile.Policy{})) != 1 {
		t.Error("a sweep would pass over it")
	}
}
