package rpc_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
)

func TestRealRepliesHoldAndChangedOnesDoNot(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testkit.Shared(t, "data/txs"), "*.json"))
	testkit.Must(t, err)
	var noticedCalls, noticedLogs int
	for _, path := range paths {
		lone := testkit.ReadLoneTx(t, strings.TrimSuffix(filepath.Base(path), ".json"))
		client, err := rpc.New(lone.Serve(t), rpc.Options{Backoff: time.Microsecond})
		testkit.Must(t, err)
		var tx *chains.Tx
		var receipt *chains.Receipt
		getTx, getReceipt := rpc.GetTx(&tx, lone.Hash()), rpc.GetReceipt(&receipt, lone.Hash())
		client.Do(t.Context(), getTx, getReceipt)
		if err := rpc.FirstError(getTx, getReceipt); err != nil ||
			!chains.Known(lone.ChainID).CouldHaveLogged(receipt) {
			t.Errorf("%s is refused: %v", path, err)
		}

		lone.Tx["input"] = lone.Tx["input"].(string) + "00"
		lone.Receipt["logs"] = []any{}
		client.Do(t.Context(), getTx, getReceipt)
		if getTx.Err != nil && tx == nil {
			noticedCalls++
		}
		if getReceipt.Err != nil && receipt == nil {
			noticedLogs++
		}
	}
	t.Logf("of %d, a changed call was noticed in %d, and dropped logs in %d", len(paths), noticedCalls, noticedLogs)
	if noticedCalls < 100 || noticedLogs < 100 {
		t.Error("too few were noticed")
	}
}
