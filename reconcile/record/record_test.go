package record

import (
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
)

var names = strings.NewReplacer(
	"$A", common.Hash{0xa}.Hex(), "$B", common.Hash{0xb}.Hex(), "$X", common.Address{0xee}.Hex(), "$Y", common.Address{0xff}.Hex(), "'", `"`)

func load(lines ...string) *Record {
	r := New("r")
	for i, line := range lines {
		r.Add(i+1, []byte(names.Replace(line)), time.Time{})
	}
	return r
}

// outline is each execution as id/attempt, status and the first byte of its hash.
func outline(r *Record) string {
	var parts []string
	for _, e := range r.Executions {
		parts = append(parts, fmt.Sprintf("%s/%d %s %x", e.ID, e.Attempt, e.Status, e.TxHash[0]))
	}
	return strings.Join(parts, ", ")
}

func TestEveryField(t *testing.T) {
	r := load(`{'id':17,'time':'2026-12-01T10:30:00+01:00','chainId':84532,'agent':'$X','action':'pay','status':'failure','txHash':'$A','error':'404',` +
		`'nonce':0,'intent':'i','readOnly':true,'extra':[1],'expectedOut':{'asset':'native','amount':'5'},` +
		`'claim':{'kind':'erc20.approve','token':'$Y','spender':'$X','amount':123456789012345678901234567890}}`)
	amount, _ := new(big.Int).SetString("123456789012345678901234567890", 10)
	want := &reconcile.Execution{
		Source: "r", Line: 1, ID: "17", Began: time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC), Time: time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC), ChainID: 84532, Agent: common.Address{0xee},
		Action: "pay", Status: reconcile.StatusFailure, TxHash: common.Hash{0xa}, Error: "404", Nonce: new(uint64(0)), Intent: "i", ReadOnly: true,
		Claim:       &reconcile.Claim{Kind: reconcile.TokenApproval, Token: common.Address{0xff}, To: common.Address{0xee}, Amount: amount},
		ExpectedOut: &reconcile.Quote{Amount: big.NewInt(5)},
	}
	if len(r.Executions) != 1 || !reflect.DeepEqual(r.Executions[0], want) {
		t.Errorf("got %+v, rejecting %v", r.Executions, r.Rejected)
	}
	r = load(`{'id':null,'status':'pending','txHash':null,'claim':null,'time':null,'nonce':null,'agent':'','readOnly':null}`, "", " \r")
	if e := r.Executions[0]; len(r.Rejected) > 0 || len(e.ID) != 16 || e.HasHash() || e.Claim != nil || e.Nonce != nil {
		t.Errorf("nulls gave %+v, rejecting %v", e, r.Rejected)
	}
}

func TestBadLinesNameTheirCause(t *testing.T) {
	const native = `{'status':'success','claim':{'kind':'native.transfer','to':'$X','value':%s}}`
	for line, want := range map[string]string{
		`id,status`:                                          "not a JSON object",
		`{'status':'success'`:                                "not valid JSON at byte 20",
		`{'status':'success'} x`:                             "not valid JSON",
		`{'status':'success','status':'failure'}`:            `"status" is given twice`,
		`{'txHash':'$A'}`:                                    `"status" is missing`,
		`{'status':'done'}`:                                  `"status" is "done"`,
		`{'status':'success','txHash':'0x12'}`:               "64 hex digits",
		`{'status':'success','tx_hash':'$A'}`:                `the hash is under "tx_hash"`,
		`{'status':'success','time':'2026-12-01 09:30'}`:     "with its zone",
		`{'status':'success','chainId':1.5}`:                 `"chainId" is "1.5"`,
		`{'status':'success','agent':'vitalik.eth'}`:         "40 hex digits",
		`{'status':'success','nonce':-1}`:                    `"nonce" is "-1"`,
		`{'status':'success','readOnly':'yes'}`:              "true or false",
		`{'status':'success','claim':'paid'}`:                "give a JSON object",
		`{'status':'success','claim':{'kind':'swap'}}`:       `"claim.kind" is "swap"`,
		`{'status':'success','claim':{'kind':'call'}}`:       `"claim.to" is missing`,
		fmt.Sprintf(native, "1e18"):                          "whole number of base units",
		fmt.Sprintf(native, "'0.25'"):                        "whole number of base units",
		fmt.Sprintf(native, "null"):                          `"claim.value" is missing`,
		fmt.Sprintf(native, "'"+strings.Repeat("9", 78)+"'"): "whole number of base units",
	} {
		r := load(`{'id':'before','status':'pending'}`, line, `{'id':'after','status':'pending'}`)
		if len(r.Executions) != 2 || len(r.Rejected) != 1 || r.Rejected[0].Line != 2 || !strings.Contains(r.Rejected[0].Reason, want) {
			t.Errorf("%s: got %s, rejecting %v; want %q", line, outline(r), r.Rejected, want)
		}
	}
}

func TestLaterLinesUpdate(t *testing.T) {
	const claim = `'claim':{'kind':'call','to':'$X'}`
	for want, lines := range map[string][]string{
		"e/0 success a":                {`{'id':'e','status':'pending'}`, `{'id':'e','txHash':'$A'}`, `{'id':'e','status':'success','txHash':null}`},
		"e/0 failure a, e/1 success b": {`{'id':'e','status':'failure','txHash':'$A'}`, `{'id':'e','status':'pending','txHash':'$B'}`, `{'id':'e','status':'success'}`},
		"e/0 success a, e/1 pending b": {`{'id':'e','status':'pending','txHash':'$A'}`, `{'id':'e','status':'pending','txHash':'$B'}`, `{'id':'e','status':'success','txHash':'$A'}`},
		"e/0 failure 0, e/1 success b": {`{'id':'e','status':'failure',` + claim + `}`, `{'id':'e','status':'success','txHash':'$B'}`},
		"e/0 failure 0, e/1 success a": {`{'id':'e','status':'failure',` + claim + `}`, `{'id':'e','status':'pending'}`, `{'id':'e','status':'success','txHash':'$A'}`},
		"e/0 failure a, e/1 pending b": {
			`{'id':'e','intent':'i','status':'pending','txHash':'$A'}`, `{'id':'f','intent':'i','status':'failure','txHash':'$A'}`,
			`{'id':'e','status':'success','txHash':'$B'}`, `{'id':'f','status':'pending'}`,
		},
		"e/0 success b":                {`{'id':'e','status':'failure'}`, `{'id':'e','status':'success','txHash':'$B'}`},
		"e/0 failure a":                {`{'id':'e','intent':'i','status':'pending','txHash':'$A'}`, `{'id':'f','intent':'i','status':'success','txHash':'$A'}`, `{'id':'f','status':'failure'}`},
		"e/0 success a, f/0 success a": {`{'id':'e','status':'success','txHash':'$A'}`, `{'id':'f','status':'success','txHash':'$A'}`},
	} {
		if r := load(lines...); outline(r) != want || len(r.Rejected) > 0 {
			t.Errorf("got %s, want %s; rejected %v", outline(r), want, r.Rejected)
		}
	}
	r := load(`{'id':'e','status':'failure','error':'x','nonce':4,'action':'pay','txHash':'$A',`+claim+`}`, `{'id':'e','status':'success','txHash':'$B'}`)
	if first, retry := r.Executions[0], r.Executions[1]; !first.Superseded || retry.Superseded || retry.Claim == nil || retry.Action != "pay" || retry.Error != "" || retry.Nonce != nil {
		t.Errorf("the retry of %+v is %+v", first, retry)
	}
}

func TestFollowingAFile(t *testing.T) {
	path, now := filepath.Join(t.TempDir(), "r.jsonl"), time.Unix(1e9, 0)
	write := func(flag int, text string) {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|flag, 0o600)
		testkit.Must(t, err)
		_, err = file.WriteString(names.Replace(text))
		testkit.Must(t, err)
		testkit.Must(t, file.Close())
	}
	write(os.O_APPEND, "\ufeff{'id':'a','status':'pending'}\r\n{'id':'b','sta")
	f, err := Open(path)
	testkit.Must(t, err)
	defer f.Close()
	poll := func(wantChanged ...int) {
		t.Helper()
		testkit.Must(t, f.Poll(now))
		if changed := f.Changed(); !slices.Equal(changed, wantChanged) || len(f.Rejected) > 0 {
			t.Fatalf("changed %v, want %v; rejected %v", changed, wantChanged, f.Rejected)
		}
	}
	poll(0)
	write(os.O_APPEND, "tus':'pending'}")
	poll(1)
	write(os.O_APPEND, "\n")
	poll()
	write(os.O_APPEND, "{'id':'c','status':'pending'}\n")
	poll(2)
	if a, c := f.Executions[0], f.Executions[2]; !a.Time.IsZero() || !c.Time.Equal(now) || c.Line != 3 {
		t.Errorf("a has time %v; c has time %v and line %d", a.Time, c.Time, c.Line)
	}

	write(os.O_TRUNC, "{'id':'a','status':'success'}\n")
	poll(0)
	write(os.O_TRUNC, "{'id':'a','status':'failure','error':'rewritten, and longer'}\n")
	poll(0)
	testkit.Must(t, os.Rename(path, path+".1"))
	poll()
	write(os.O_APPEND, "{'id':'d','status':'pending','action':'in a new and longer file'}\n")
	poll(3)
}

func TestWholeFiles(t *testing.T) {
	read := func(text string) (*File, error) {
		path := filepath.Join(t.TempDir(), "r.jsonl")
		testkit.Must(t, os.WriteFile(path, []byte(names.Replace(text)), 0o600))
		f, err := Open(path)
		testkit.Must(t, err)
		defer f.Close()
		return f, f.ReadAll()
	}
	f, err := read("{'action':'" + strings.Repeat("x", maxLine) + "'}\n{'id':'a','status':'pending','action':'" + strings.Repeat("y", 1<<20) + "'}\n{'id':'cut")
	if err != nil || outline(f.Record) != "a/0 pending 0" || len(f.Rejected) != 2 || f.Rejected[0].Reason != "the line is longer than 8 MiB" || f.Rejected[1].Line != 3 {
		t.Errorf("got %s, rejecting %v: %v", outline(f.Record), f.Rejected, err)
	}
	if _, err := read("\xff\xfe{\x00"); err == nil || !strings.Contains(err.Error(), "UTF-16") {
		t.Errorf("got %v", err)
	}
}

func FuzzAdd(f *testing.F) {
	f.Add(names.Replace(`{'id':'e','status':'success','txHash':'$A','claim':{'kind':'erc20.transfer','token':'$Y','to':'$X','amount':'1'}}`))
	f.Fuzz(func(t *testing.T, line string) {
		r := New("r")
		r.Add(1, []byte(line), time.Time{})
		if blank := strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")) == ""; !blank && len(r.Executions)+len(r.Rejected) != 1 {
			t.Errorf("%q was neither read nor rejected", line)
		}
	})
}
