package record

import (
	"encoding/hex"
	"strings"
	"testing"
)

// fuzz requires of any text that nothing panics, that no hash is invented, and that the way
// it is saved changes nothing.
func fuzz(f *testing.F, start string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(names.Replace(seed))
	}
	f.Fuzz(func(t *testing.T, rest string) {
		text := names.Replace(start) + rest
		r, err := parse(text, Options{})
		if err != nil {
			return
		}
		for _, e := range r.Executions {
			mayBeEncoded := strings.ContainsAny(text, "\\%\x00\x1b") || strings.IndexByte(text, 0x8b) >= 0
			if e.HasHash() && !mayBeEncoded &&
				!strings.Contains(strings.ToLower(text), hex.EncodeToString(e.TxHash[:])) {
				t.Errorf("%s is not in the text", e.TxHash)
			}
			if e.ID == "" || e.Line < 1 || (e.Status == "" && e.Swept == nil) ||
				(!e.Time.IsZero() && (e.Time.Year() < 1970 || e.Time.Year() > 9999)) {
				t.Errorf("it is read as %+v", e)
			}
		}
		if strings.HasPrefix(text, "\x1f\x8b") {
			return
		}
		if again := gist(parse(packed(text), Options{})); again != gist(r, nil) && !strings.Contains(text, "\r") {
			t.Errorf("packed, it is %s, and not %s", again, gist(r, nil))
		}
	})
}

func FuzzJSONLines(f *testing.F) {
	fuzz(f, "{'id':'e','status':'pending'}\n", samples["JSON Lines"],
		`{'id':'e','status':'success','txHash':'$A','nonce':1,'claim':{'kind':'erc20.transfer','token':'$Y','to':'$X','amount':'1'},'expectedOut':{'asset':'native','amount':'1'}}`)
}

func FuzzJSON(f *testing.F) {
	fuzz(f, "", samples["an array"], samples["an object"], samples["objects in a row"])
}

func FuzzCSV(f *testing.F) {
	fuzz(f, "id,time,status,hash,kind,to,amount\n", "1,01/13/2026 9:30 PM,ok,$A,native.transfer,$Y,\"1,000,000\"\n",
		"'=1,1796117400.5,failed,,,,")
}

func FuzzMarkdown(f *testing.F) {
	fuzz(f, "| a | b |\n|-|-|\n", samples["Markdown"], "| [0x0a…00](https://basescan.org/tx/$A) | `x` |")
}

func FuzzList(f *testing.F) { fuzz(f, "$A\n", "1. $B, https://etherscan.io/tx/$A # x") }

func FuzzFoundry(f *testing.F) { fuzz(f, "", broadcast) }

func FuzzKeeperHub(f *testing.F) {
	fuzz(f, "",
		`{'httpStatus':200,'response':{'executionId':'e','status':'completed','transactionHash':'$A','result':{'result':1},'receipts':[{'hash':'$B','chainId':1,'receiptStatus':'reverted'}],'createdAt':'2026-12-01T09:30:00Z'}}`,
		`{'execution':{'id':'r','status':'success','executionTrace':['t'],'transactionHashes':[{'hash':'$A','nodeId':'w'}],'workflow':{'nodes':[{'id':'t','type':'trigger'},{'id':'n','type':'action'}],`+
			`'edges':[{'source':'t','target':'n'}]}},'logs':[{'nodeId':'w','nodeType':'web3/transfer-funds','status':'success','output':{'transactionHash':'$A'}}]}`)
}

func FuzzDetection(f *testing.F) {
	seeds := []string{packed(samples["TSV"]), utf16(false)(samples["semicolons"]), samples["CSV"]}
	for _, c := range oddities {
		seeds = append(seeds, c.text)
	}
	fuzz(f, "", seeds...)
}
