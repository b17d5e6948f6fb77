package record

import (
	"strings"
	"testing"
)

const journal = `
{'chainId':10,'type':'DEPLOYMENT_INITIALIZE'}
{'futureId':'M#A','from':'$X','dependencies':[],'type':'DEPLOYMENT_EXECUTION_STATE_INITIALIZE'}
{'futureId':'M#A','networkInteractionId':1,'nonce':4,'transaction':{'hash':'$A'},'type':'TRANSACTION_SEND'}
{'futureId':'M#A','networkInteractionId':1,'type':'ONCHAIN_INTERACTION_BUMP_FEES'}
{'futureId':'M#A','networkInteractionId':1,'nonce':4,'transaction':{'hash':'$B'},'type':'TRANSACTION_SEND'}
{'futureId':'M#A','hash':'$B','networkInteractionId':1,'receipt':{'logs':[],'status':'FAILURE'},'type':'TRANSACTION_CONFIRM'}
{'futureId':'M#A','result':{'type':'REVERTED_TRANSACTION','txHash':'$B'},'type':'DEPLOYMENT_EXECUTION_STATE_COMPLETE'}`

const noStatus = "note: the table has no status column…"

var exported = []reading{
	{journal, "pending a on 10 by ee; failure b on 10 by ee"},
	{
		"Txhash,Blockno,From,To,Value_IN(ETH),Status,ErrCode\n$A,1,$X,$Y,0,,\n$B,2,$X,$Y,0,Error(0),out of gas\n$C,3,$Y,$X,1.5,,",
		"success a by ee; failure b by ee; success c",
	},
	{"Txhash,Blockno,Status,ErrCode\n,(number),,\n$A,1,,", "success a; line 2: \"status\" is missing…"},
	{"Tx Hash,Gas\n$A,0.0", "success a; " + noStatus},
	{"Transaction Hash,Blockno,From,To,TokenValue\n$A,1,$X,$Y,5\n$A,1,$Y,$X,6", "success a; " + noStatus},
	{
		"Nonce,Safe Address,From Address,Transaction Hash,Asset Type\n4,$X,$X,$A,erc20\n4,$X,$Y,$A,native\n,$X,$Y,$B,erc20",
		"success a by ee; success b; " + noStatus,
	},
	{
		`call_success,call_tx_hash,call_block_time` + "\n" + `false,\x$a,2026-12-01 09:30:00.000 UTC`,
		"failure a at 12-01 09:30:00",
	},
	{"evt_tx_hash,from,to\n$A,$X,$Y\n$A,$Y,$X", "success a; " + noStatus},
	{"from,tokenSymbol,hash,status\n$X,USDC,$A,ok", "success a by ee"},
	{"Date,Swap Tx\n2026-12-01,$A", "success a at 12-01 00:00:00; " + noStatus},
}

func TestExports(t *testing.T) { checkAll(t, exported) }

func FuzzExports(f *testing.F) {
	var seeds []string
	for _, c := range exported {
		seeds = append(seeds, c.text)
	}
	fuzz(f, "", seeds...)
}

func TestFoundrysMisfiledHashesAreMatchedByNonce(t *testing.T) {
	const sent = `{'transactions':[
 {'hash':'$B','transactionType':'CREATE','contractName':'First','transaction':{'from':'$X','nonce':'0x1'}},
 {'hash':'$A','transactionType':'CREATE','contractName':'Second','transaction':{'from':'$X','nonce':'0x2'}}],
 'receipts':[{'transactionHash':'$B','status':'0x0','from':'$X','blockNumber':'0x5','transactionIndex':'0x9'}`
	const first = `,{'transactionHash':'$A','status':'0x1','from':'$X','blockNumber':'0x5','transactionIndex':'0x2'}`
	r := load(sent + first + "]}")
	wantGist(t, "both mined", gist(r, nil),
		"success a by ee; failure b by ee; note: Foundry filed 2 hashes under the wrong…")
	if e := r.Executions[0]; !strings.HasSuffix(e.Action, "First") || *e.Nonce != 1 {
		t.Errorf("the first is %+v", e)
	}
	// With a receipt missing, nothing says where its transaction belongs.
	reading{sent + "]}", "failure b by ee; pending a by ee"}.check(t)
}
