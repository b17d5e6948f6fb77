package record

import (
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/format"
)

var names = strings.NewReplacer(
	"$A", common.Hash{0xa}.Hex(), "$B", common.Hash{0xb}.Hex(), "$C", common.Hash{0xc}.Hex(),
	"$a", common.Hash{0xa}.Hex()[2:], "$K", key,
	"$X", common.Address{0xee}.Hex(), "$Y", common.Address{0xff}.Hex(), "'", `"`)

// key stands for a private key.
var key = "0x" + strings.Repeat("5ec2", 16)

func load(lines ...string) *Record {
	r, err := parse(names.Replace(strings.Join(lines, "\n")), Options{})
	if err != nil {
		panic(err)
	}
	return r
}

func parse(text string, options Options) (*Record, error) {
	compiled, err := options.compile()
	if err != nil {
		return nil, err
	}
	r := New("r")
	return r, format.NewParser(&filler{Record: r}, compiled).Read(strings.NewReader(text))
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
		Source: "r", Line: 1, ID: "17", Began: time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC),
		Time: time.Date(2026, 12, 1, 9, 30, 0, 0, time.UTC), ChainID: 84532, Agent: common.Address{0xee},
		Action: "pay", Status: reconcile.StatusFailure, TxHash: common.Hash{0xa}, Error: "404", Nonce: new(uint64(0)),
		Intent: "i", ReadOnly: true,
		Claim: &reconcile.Claim{
			Kind: reconcile.TokenApproval, Token: common.Address{0xff}, To: common.Address{0xee}, Amount: amount,
		},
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
		`id,status`:                                    "not a JSON object",
		`{'status':'success'`:                          "not valid JSON at byte 20",
		`{'status':'success'} x`:                       "not valid JSON",
		`{'status':'success','status':'failure'}`:      `"status" is given twice`,
		`{'txHash':'$A'}`:                              `"status" is missing`,
		`{'status':'timeout'}`:                         `"status" is "timeout": give "success", "failure" or "pending", or say which it means, as in --map status.timeout=pending`,
		`{'status':'completed','success':false}`:       `that disagrees with "status"`,
		`{'status':-1}`:                                `"status" is "-1"`,
		`{'result':false,'txHash':'$A'}`:               `"status" is missing`,
		`{'status':'ok','txHash':'$A','tx_hash':'$B'}`: "given twice",
		`{'status':'ok','hash':'0x0a00…0000'}`:         "it is shortened",
		`{'status':'ok','hash':'4.52E+75'}`:            "a spreadsheet has turned it into a number",
		`{'status':'ok','chain':'base','link':'https://etherscan.io/tx/$A'}`:              "the link is to mainnet, and the line names base",
		`{'status':'ok','network':'solana'}`:                                              "only EVM chains",
		`{'status':'ok','time':'01/12/2026 09:30'}`:                                       "it is ambiguous, since the day or the month could be first",
		`{'status':'ok','time':'13/12/26'}`:                                               "it is ambiguous",
		`{'status':'ok','time':46357.39}`:                                                 "a spreadsheet's day number",
		`{'status':'ok','time':'1.79612E+12'}`:                                            "a spreadsheet has rounded it",
		`{'status':'ok','time':'2026-12-01 09:30 CST'}`:                                   "give a time such as",
		`{'status':'ok','x':` + strings.Repeat("[", 201) + strings.Repeat("]", 201) + `}`: "nested more than 200 deep",
		fmt.Sprintf(native, "'1,000'"):                                                    "it has a point or a comma",
		fmt.Sprintf(native,
			"'1.23457E+18'"): "a spreadsheet or a float wrote it, and may have rounded it",
		`{'status':'success','txHash':'0x12'}`:               "64 hex digits",
		`{'status':'success','out':{'receipt':{'h':'$A'}}}`:  `a hash is under "out.receipt.h", and nothing says whether`,
		`{'status':'success','chainId':1.5}`:                 `"chainId" is "1.5"`,
		`{'status':'success','agent':'vitalik.eth'}`:         "40 hex digits",
		`{'status':'success','nonce':-1}`:                    `"nonce" is "-1"`,
		`{'status':'success','readOnly':'maybe'}`:            "true or false",
		`{'status':'success','claim':'paid'}`:                "give a JSON object",
		`{'status':'success','claim':{'kind':'swap'}}`:       `"claim.kind" is "swap"`,
		`{'status':'success','claim':{'kind':'call'}}`:       `"claim.to" is missing`,
		fmt.Sprintf(native, "1e18"):                          "whole number of base units",
		fmt.Sprintf(native, "'0.25'"):                        "whole number of base units",
		fmt.Sprintf(native, "null"):                          `"claim.value" is missing`,
		fmt.Sprintf(native, "'"+strings.Repeat("9", 78)+"'"): "whole number of base units",
	} {
		r := load(`{'id':'before','status':'pending'}`, line, `{'id':'after','status':'pending'}`)
		if len(r.Executions) != 2 || len(r.Rejected) != 1 || r.Rejected[0].Line != 2 ||
			!strings.Contains(r.Rejected[0].Reason, want) {
			t.Errorf("%s: got %s, rejecting %v; want %q", line, outline(r), r.Rejected, want)
		}
	}
}

func TestLaterLinesUpdate(t *testing.T) {
	const claim = `'claim':{'kind':'call','to':'$X'}`
	for want, lines := range map[string][]string{
		"e/0 success a": {
			`{'id':'e','status':'pending'}`, `{'id':'e','txHash':'$A'}`, `{'id':'e','status':'success','txHash':null}`,
		},
		"e/0 failure a, e/1 success b": {
			`{'id':'e','status':'failure','txHash':'$A'}`, `{'id':'e','status':'pending','txHash':'$B'}`,
			`{'id':'e','status':'success'}`,
		},
		"e/0 success a, e/1 pending b": {
			`{'id':'e','status':'pending','txHash':'$A'}`, `{'id':'e','status':'pending','txHash':'$B'}`,
			`{'id':'e','status':'success','txHash':'$A'}`,
		},
		"e/0 failure 0, e/1 success b": {
			`{'id':'e','status':'failure',` + claim + `}`, `{'id':'e','status':'success','txHash':'$B'}`,
		},
		"e/0 failure 0, e/1 success a": {`{'id':'e','status':'failure',` + claim +
			`}`, `{'id':'e','status':'pending'}`, `{'id':'e','status':'success','txHash':'$A'}`},
		"e/0 failure a, e/1 pending b": {
			`{'id':'e','intent':'i','status':'pending','txHash':'$A'}`,
			`{'id':'f','intent':'i','status':'failure','txHash':'$A'}`,
			`{'id':'e','status':'success','txHash':'$B'}`, `{'id':'f','status':'pending'}`,
		},
		"e/0 success b": {
			`{'id':'e','status':'failure'}`, `{'id':'e','status':'success','txHash':'$B'}`,
		},
		"e/0 failure a": {
			`{'id':'e','intent':'i','status':'pending','txHash':'$A'}`,
			`{'id':'f','intent':'i','status':'success','txHash':'$A'}`, `{'id':'f','status':'failure'}`,
		},
		"e/0 success a, f/0 success a": {
			`{'id':'e','status':'success','txHash':'$A'}`, `{'id':'f','status':'success','txHash':'$A'}`,
		},
	} {
		if r := load(lines...); outline(r) != want || len(r.Rejected) > 0 {
			t.Errorf("got %s, want %s; rejected %v", outline(r), want, r.Rejected)
		}
	}
	r := load(`{'id':'e','status':'failure','error':'x','nonce':4,'action':'pay','txHash':'$A',`+claim+`}`,
		`{'id':'e','status':'success','txHash':'$B'}`)
	first, retry := r.Executions[0], r.Executions[1]
	if !first.Superseded || retry.Superseded || retry.Claim == nil || retry.Action != "pay" || retry.Error != "" ||
		retry.Nonce != nil {
		t.Errorf("the retry of %+v is %+v", first, retry)
	}
}

func TestWholeFiles(t *testing.T) {
	read := func(text string) (*File, error) {
		path := filepath.Join(t.TempDir(), "r.jsonl")
		testkit.Must(t, os.WriteFile(path, []byte(names.Replace(text)), 0o600))
		f, err := Open(path, Options{})
		testkit.Must(t, err)
		defer f.Close()
		return f, f.ReadAll()
	}
	f, err := read("{'id':'a','status':'pending'}\n{'action':'" + strings.Repeat("x", format.MaxLine) +
		"'}\n{'id':'a','status':'pending','action':'" + strings.Repeat("y", 1<<20) + "'}\n{'id':'cut")
	if err != nil || outline(f.Record) != "a/0 pending 0" || len(f.Rejected) != 2 ||
		f.Rejected[0].Reason != "the line is longer than 8 MiB" || f.Rejected[1].Line != 4 {
		t.Errorf("got %s, rejecting %v: %v", outline(f.Record), f.Rejected, err)
	}
}

func TestALineAfterReadAllStillUpdates(t *testing.T) {
	path := filepath.Join(t.TempDir(), "r.jsonl")
	hash := common.Hash{0xaa}
	text := fmt.Sprintf(`{"id":"a","status":"pending"}`+"\n"+
		`{"id":"b","status":"pending","intent":"once","txHash":"%s"}`, hash)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := Open(path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if err := f.ReadAll(); err != nil {
		t.Fatal(err)
	}
	f.Put(3, &reconcile.Execution{ID: "a", Status: reconcile.StatusFailure}, time.Time{})
	f.Put(4, &reconcile.Execution{ID: "c", Status: reconcile.StatusSuccess, Intent: "once", TxHash: hash}, time.Time{})
	if got := outline(f.Record); got != "a/0 failure 0, b/0 success aa" {
		t.Errorf("got %s", got)
	}
}
