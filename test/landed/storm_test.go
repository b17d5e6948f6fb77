package landed

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/params"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/internal/demo/contracts"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
)

// The storm goes in rounds. In each, the sender mines what is due, and then every agent that has had no
// reply takes that for a timeout. Each payment has a wallet of its own, whose balance counts what it paid.

type route int

const (
	direct route = iota
	byOperation
	byX402
)

const (
	blocksInRound = 3
	// life is how many seconds, and so blocks, an authorization is valid for.
	life = 4 * blocksInRound
	// lag is how many blocks the endpoint's slower node is behind.
	lag      = 4
	maxRound = 80
)

// A payer is an agent with one payment to make.
type payer struct {
	route   route
	key     stage.Wallet
	account stage.Account
	// asks is set if it asks before it retries.
	asks bool
	// nonce is the next that it signs with, by its own count.
	nonce  uint64
	signed *message
	isDone bool
}

func (p *payer) wallet() common.Address { return cmp.Or(p.account.Address, p.key.Address) }

// A message is a signed payment.
type message struct {
	payer *payer
	// tx is a direct payment. The others are a call for a relayer to make.
	tx             *types.Transaction
	call, withdraw stage.Call
	question       reconcile.Execution
}

// A delivery is what the sender will put into a block.
type delivery struct {
	round int
	*message
	// tx or relay is what goes out, which may not be what was signed.
	tx      *types.Transaction
	relay   stage.Call
	replies bool
}

type storm struct {
	*rig
	random       *rand.Rand
	round        int
	queue        []delivery
	relayerNonce uint64
	pool         *endpoints.Pool
	proxy        *testkit.Proxy
	// seen counts the sender's faults, and the answers.
	seen map[string]int
}

func TestFiveHundredPaymentsAreEachMadeOnce(t *testing.T) {
	t.Parallel()
	const careful, hasty = 500, 60
	s := &storm{rig: newRig(t), random: rand.New(rand.NewPCG(1, 2)), seen: map[string]int{}}
	s.proxy = testkit.NewProxy(t, s.url)
	client, err := rpc.New(s.proxy.URL, rpc.Options{Backoff: time.Millisecond, Timeout: time.Minute})
	testkit.Must(t, err)
	s.pool = &endpoints.Pool{Clients: []*rpc.Client{client}}
	payers := s.hire(careful + hasty)
	for i, p := range payers {
		p.asks = i < careful
		s.submit(s.sign(p))
	}
	isBusy := func(p *payer) bool { return !p.isDone }
	// It goes on until the sender has let go of all that it kept, since a late delivery is what pays twice.
	for ; slices.ContainsFunc(payers, isBusy) || len(s.queue) > 0; s.round++ {
		if s.round == maxRound {
			t.Fatalf("it never ends: %v", s.seen)
		}
		s.deliver()
		s.act(slices.DeleteFunc(slices.Clone(payers), func(p *payer) bool { return p.isDone }))
	}

	twice := map[route]int{}
	for i, p := range payers {
		balance := s.View(stage.To(s.coin, "balanceOf(address)", p.wallet())).Big().Uint64()
		switch times := (stage.Holdings - balance) / price; {
		case p.asks && times != 1:
			t.Errorf("payment %d, by route %d, was made %d times", i, p.route, times)
		case times > 1:
			twice[p.route]++
		}
	}
	if len(twice) != 3 {
		t.Errorf("retrying on a timeout should pay twice by every route: %v", twice)
	}
	for _, route := range []route{direct, byOperation, byX402} {
		for _, event := range []string{
			"lost reply", "delayed", "dropped", "rebroadcast", "withdrawn", "mangled", "done", "retry", "resend",
		} {
			if s.seen[fmt.Sprint(route, event)] == 0 {
				t.Errorf("route %d never had %q", route, event)
			}
		}
	}
	t.Logf("%d rounds, %d calls; of %d that did not ask, paid twice by route: %v; %v",
		s.round, s.pool.Usage().Calls, hasty, twice, s.seen)
}

func signTx(from stage.Wallet, nonce uint64, to *common.Address, c stage.Call, tip int64) *types.Transaction {
	return types.MustSignNewTx(from.Key(), types.LatestSignerForChainID(big.NewInt(chainID)), &types.DynamicFeeTx{
		ChainID: big.NewInt(chainID), Nonce: nonce, To: to, Value: new(big.Int).SetUint64(c.Value), Data: c.Data,
		Gas: cmp.Or(c.Gas, 250_000), GasTipCap: big.NewInt(tip * params.GWei),
		GasFeeCap: big.NewInt(1000 * params.GWei),
	})
}

// hire makes and funds the payers, many to a block.
func (s *storm) hire(count int) (payers []*payer) {
	const inBlock = 60
	nonce := s.Nonce(stage.Deployer.Address)
	for len(payers) < count {
		var txs []*types.Transaction
		var funding []stage.Call
		for range min(inBlock, count-len(payers)) {
			p := &payer{route: route(len(payers) % 3), key: stage.NewWallet(fmt.Sprint("payer ", len(payers)))}
			switch p.route {
			case direct:
				funding = append(funding, stage.Call{To: p.wallet(), Value: 500 * stage.Milli})
			case byOperation:
				p.account = stage.Account{
					Address:    crypto.CreateAddress(stage.Deployer.Address, nonce),
					EntryPoint: stage.EntryPoint, Owner: p.key,
				}
				args := abi.NewTypes("(address,address)").Encode(p.key.Address, stage.EntryPoint)
				creation := stage.Call{Data: slices.Concat(contracts.Named("Account").Creation, args), Gas: 1_200_000}
				txs = append(txs, signTx(stage.Deployer, nonce, nil, creation, 1))
				nonce++
			}
			funding = append(funding, s.mint(p.wallet()))
			payers = append(payers, p)
		}
		all := stage.Aggregate(false, funding...)
		all.Gas = 8_000_000
		s.Mine(append(txs, signTx(stage.Deployer, nonce, &all.To, all, 1))...)
		nonce++
	}
	s.relayerNonce = s.Nonce(stage.Relayer.Address)
	testkit.Must(s.t, s.Err())
	return payers
}

// sign makes a new attempt, with a new nonce.
func (s *storm) sign(p *payer) *message {
	pay := s.payment()
	claim := &reconcile.Claim{Kind: reconcile.TokenTransfer, Token: s.coin, To: payee, Amount: big.NewInt(price)}
	m := &message{payer: p, question: reconcile.Execution{Agent: p.wallet(), Claim: claim}}
	switch p.route {
	case direct:
		m.tx = signTx(p.key, p.nonce, &pay.To, pay, 1)
		m.question.TxHash, m.question.Nonce = m.tx.Hash(), new(p.nonce)
	case byOperation:
		ahead := p.nonce - s.operationNonce(p)
		op := s.Operation(p.account, stage.Execute(p.wallet(), pay).Data, ahead)
		m.call = stage.Bundle(op)
		m.withdraw = stage.Bundle(s.Operation(p.account, stage.Execute(p.wallet(), stage.Call{To: payee}).Data, ahead))
		m.question.TxHash = op.Hash
		m.question.Operation = &reconcile.Operation{
			EntryPoint: stage.EntryPoint, Nonce: new(big.Int).SetUint64(p.nonce),
		}
	case byX402:
		signed := s.authorize(p.key, life)
		m.call, m.withdraw = signed.settle, signed.cancel
		m.question.Authorization = &signed.Authorization
	}
	p.nonce++
	p.signed = m
	return m
}

func (s *storm) operationNonce(p *payer) uint64 {
	return s.View(stage.To(stage.EntryPoint, "getNonce(address,uint192)", p.wallet(), 0)).Big().Uint64()
}

// submit hands a message to the sender, which decides its fate.
func (s *storm) submit(m *message) {
	p := m.payer
	note := func(fault string) { s.seen[fmt.Sprint(p.route, fault)]++ }
	asSigned := delivery{round: s.round, message: m, tx: m.tx, relay: m.call}
	later := asSigned
	later.round += 2 + s.random.IntN(5)
	instead := asSigned
	switch fate := s.random.IntN(100); {
	case fate < 40:
		asSigned.replies = true
		s.queue = append(s.queue, asSigned)
	case fate < 55:
		note("lost reply")
		s.queue = append(s.queue, asSigned)
	case fate < 65:
		note("delayed")
		if p.route == direct {
			_ = s.node.Broadcast(m.tx) // it may be there already, or its nonce be used
		}
		s.queue = append(s.queue, later)
	case fate < 73:
		note("dropped")
	case fate < 82:
		note("rebroadcast")
		s.queue = append(s.queue, later)
	case fate < 91:
		// Its nonce goes to something else, and the original is tried all the same.
		note("withdrawn")
		instead.relay = m.withdraw
		if p.route == direct {
			instead.tx = signTx(p.key, m.tx.Nonce(), &p.key.Address, stage.Call{}, 2)
		}
		s.queue = append(s.queue, instead, later)
	default:
		// A transaction is sped up under another hash. A relay reverts, and is tried again later.
		note("mangled")
		instead.relay = starved(m.call)
		if p.route == direct {
			instead.tx = signTx(p.key, m.tx.Nonce(), m.tx.To(), s.payment(), 2)
		}
		s.queue = append(s.queue, instead, later)
	}
}

// deliver mines a round's blocks. A transaction whose nonce is used is lost, and one that is early waits a while.
func (s *storm) deliver() {
	blocks := make([][]*types.Transaction, blocksInRound)
	nonces := map[*payer]uint64{}
	var waiting, replying []delivery
	due := 0
	for _, d := range s.queue {
		if d.round <= s.round {
			due++
		}
	}
	placed := 0
	for _, d := range s.queue {
		if d.round > s.round {
			waiting = append(waiting, d)
			continue
		}
		if d.tx == nil {
			d.tx = signTx(stage.Relayer, s.relayerNonce, &d.relay.To, d.relay, 1)
			s.relayerNonce++
		} else {
			if _, known := nonces[d.payer]; !known {
				nonces[d.payer] = s.Nonce(d.payer.wallet())
			}
			if d.tx.Nonce() != nonces[d.payer] {
				if d.tx.Nonce() > nonces[d.payer] && s.round < d.round+3 {
					waiting = append(waiting, d)
				}
				continue
			}
			nonces[d.payer]++
		}
		at := placed * blocksInRound / due
		blocks[at] = append(blocks[at], d.tx)
		placed++
		if d.replies {
			replying = append(replying, d)
		}
	}
	s.queue = waiting
	for _, txs := range blocks {
		s.Mine(txs...)
	}
	for _, d := range replying {
		var receipt struct{ Status hexutil.Uint64 }
		var raw json.RawMessage
		s.Do(rpc.NewCall(&raw, "eth_getTransactionReceipt", d.tx.Hash()))
		testkit.Must(s.t, cmp.Or(s.Err(), json.Unmarshal(raw, &receipt)))
		d.payer.isDone = d.payer.isDone || receipt.Status == 1
	}
	s.proxy.Set(s.lagging())
}

// lagging is a load balancer that sends a third of the look-ups to a node that lacks the newest blocks.
// Which ones depends only on the call and the round.
func (s *storm) lagging() testkit.Faults {
	head := s.node.Height() - lag
	header, round := s.header(head), s.round
	return testkit.Faults{Call: func(call testkit.Call, reply *testkit.Reply) *testkit.Reply {
		var tag string
		if call.Method == "eth_getBlockByNumber" && call.Param(0, &tag) && tag == "latest" && round%3 == 1 {
			return &testkit.Reply{Result: header}
		}
		if crypto.Keccak256(fmt.Append(nil, round, call.Params))[0]%3 != 0 {
			return nil
		}
		switch call.Method {
		case "eth_getLogs":
			return testkit.LogsUpTo(head, reply)
		case "eth_getTransactionReceipt", "eth_getTransactionByHash":
			var found struct{ BlockNumber hexutil.Uint64 }
			if json.Unmarshal(reply.Result, &found) == nil && uint64(found.BlockNumber) > head {
				return testkit.Result("null")
			}
		}
		return nil
	}}
}

// act is each agent's response to a timeout.
func (s *storm) act(payers []*payer) {
	decisions := make([]reconcile.Decision, len(payers))
	var group errgroup.Group
	group.SetLimit(16)
	for i, p := range payers {
		if p.asks {
			group.Go(func() (err error) {
				q := gather.Inquiry{Attempts: []*reconcile.Execution{&p.signed.question}}
				decisions[i], err = gather.Landed(s.t.Context(), s.pool, q)
				return err
			})
		}
	}
	testkit.Must(s.t, group.Wait())
	for i, p := range payers {
		if !p.asks {
			s.retryHastily(p)
			continue
		}
		s.seen[fmt.Sprint(p.route, string(decisions[i].Next))]++
		switch decisions[i].Next {
		case reconcile.NextDone:
			p.isDone = true
		case reconcile.NextRetry:
			s.submit(s.sign(p))
		case reconcile.NextResend:
			s.submit(p.signed)
		case reconcile.NextInspect:
			s.t.Fatalf("route %d is left to a person: %+v", p.route, decisions[i])
		}
	}
}

// retryHastily signs anew, with the nonce that the chain now gives.
func (s *storm) retryHastily(p *payer) {
	p.nonce = s.Nonce(p.wallet())
	if p.route == byOperation {
		p.nonce = s.operationNonce(p)
	}
	s.submit(s.sign(p))
}
