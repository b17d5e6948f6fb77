package abi_test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/testkit"
)

type storedTx struct {
	To    *common.Address `json:"to"`
	Input hexutil.Bytes   `json:"input"`
}

type storedReceipt struct {
	Logs []chains.Log `json:"logs"`
}

// readStored reads a file that is a lone transaction, a block or a block's receipts.
func readStored(t *testing.T, path string) ([]storedTx, []storedReceipt) {
	file, err := os.Open(path)
	testkit.Must(t, err)
	defer file.Close()
	var in io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		in, err = gzip.NewReader(file)
		testkit.Must(t, err)
	}
	if strings.HasSuffix(path, "receipts.json.gz") {
		var receipts []storedReceipt
		testkit.Must(t, json.UnmarshalRead(in, &receipts))
		return nil, receipts
	}
	var doc struct {
		Tx           storedTx      `json:"tx"`
		Receipt      storedReceipt `json:"receipt"`
		Transactions []storedTx    `json:"transactions"`
	}
	testkit.Must(t, json.UnmarshalRead(in, &doc))
	return append(doc.Transactions, doc.Tx), []storedReceipt{doc.Receipt}
}

type share struct{ decoded, all int }

func (s *share) add(known bool) {
	s.all++
	if known {
		s.decoded++
	}
}

func (s share) percent() int { return 100 * s.decoded / s.all }

// With -v, it prints the figures of docs/names.md.
func TestRealCallsAndEventsDecode(t *testing.T) {
	short := func(a common.Address) string { return show.Short(a) }
	for _, set := range []struct {
		files                   string
		leastCalls, leastEvents int
	}{
		{"txs/*.json", 75, 74},
		{"mainnet/blocks/*/[br]*[ks].json.gz", 73, 61},
		{"chains/*/blocks/*/[br]*[ks].json.gz", 29, 13},
	} {
		paths, err := filepath.Glob(filepath.Join(testkit.Shared(t, "data"), set.files))
		testkit.Must(t, err)
		var calls, logs, events share
		for _, path := range paths {
			txs, receipts := readStored(t, path)
			for _, tx := range txs {
				if tx.To == nil || len(tx.Input) < 4 {
					continue
				}
				text, known := abi.Dictionary{}.Call(tx.Input, short)
				calls.add(known)
				if utf8.RuneCountInString(text) > 140 {
					t.Errorf("too long for a row: %s", text)
				}
			}
			for _, r := range receipts {
				for _, l := range r.Logs {
					_, known := abi.Dictionary{}.Event(l.Topics, l.Data, short)
					logs.add(known)
					if len(l.Topics) == 0 || (l.Topics[0] != abi.TransferTopic && l.Topics[0] != abi.ApprovalTopic) {
						events.add(known)
					}
				}
			}
		}
		t.Logf("%s: calls %v, logs %v, without transfers and approvals %v", set.files, calls, logs, events)
		if calls.percent() < set.leastCalls || events.percent() < set.leastEvents {
			t.Errorf("%s: %d%% of calls and %d%% of events decode", set.files, calls.percent(), events.percent())
		}
	}
}
