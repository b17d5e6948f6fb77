package check

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// swapHashes rewrites, in place, each quoted hash that swap has another for.
func swapHashes(text []byte, swap func(hash string) string) {
	const length = 2 + 2*common.HashLength
	for at := bytes.Index(text, []byte(`"0x`)); at >= 0 &&
		at+length+1 < len(text); at = bytes.Index(text, []byte(`"0x`)) {
		text = text[at+1:]
		if text[length] == '"' {
			copy(text, swap(string(text[:length])))
		}
	}
}

// copiesOfMainnet records the stored transactions over and over, each time under
// hashes with other first bytes, and serves those as the real ones.
func copiesOfMainnet(b *testing.B, executions int) (record, url string) {
	const kept = 10 // where the digits that copies share begin
	lines, lab := mainnetLines(b), harness.MainnetLab(b, "-latency", "50ms")
	originals := map[string]string{}
	for _, l := range lines {
		originals[l.TxHash.Hex()[kept:]] = l.TxHash.Hex()
	}
	record = testkit.Record(b)
	for n := 0; n < executions; n += len(lines) {
		batch := slices.Clone(lines[:min(len(lines), executions-n)])
		for i := range batch {
			batch[i].ID = fmt.Sprint(n + i)
			batch[i].TxHash[0] += byte(n / len(lines))
		}
		testkit.Append(b, record, batch...)
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked := map[string]string{}
		swapHashes(body, func(hash string) string {
			asked[originals[hash[kept:]]] = hash
			return originals[hash[kept:]]
		})
		response, err := client.Post(lab, "application/json", bytes.NewReader(body))
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer response.Body.Close()
		body, _ = io.ReadAll(response.Body)
		swapHashes(body, func(hash string) string { return asked[hash] })
		// A signed transaction is refused under any hash but its own, so the copies are served unsigned.
		_, _ = w.Write(bytes.ReplaceAll(body, []byte(`"r":`), []byte(`"_":`)))
	}))
	b.Cleanup(server.Close)
	return record, server.URL
}

// BenchmarkCheckAtScale shows whether time grows in step with the record, and what memory it takes.
func BenchmarkCheckAtScale(b *testing.B) {
	for _, executions := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(executions), func(b *testing.B) {
			record, url := copiesOfMainnet(b, executions)
			harness.Binary(b)
			for b.Loop() {
				harness.Measure(b, harness.NewOperator(b).Command("check", record, "--rpc", url), 0)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*executions), "µs/execution")
		})
	}
}
