package reconcile

import (
	"bytes"
	"fmt"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/chains"
)

// Evidence is what one endpoint showed of one execution. Its JSON form is kept in the store.
type Evidence struct {
	// At is when it was gathered, and the only clock that judging uses.
	At       time.Time `json:"at"`
	ChainID  uint64    `json:"chainId,omitzero"`
	Endpoint string    `json:"endpoint,omitzero"`
	// Outage says why the evidence could not be gathered.
	Outage string `json:"outage,omitzero"`

	// Receipt is nil unless the transaction is mined. Tx is fetched only where it matters.
	Receipt *chains.Receipt `json:"receipt,omitzero"`
	Tx      *chains.Tx      `json:"tx,omitzero"`
	// NoTx is set when the endpoint has the receipt but not the transaction.
	NoTx      bool      `json:"noTx,omitzero"`
	BlockTime time.Time `json:"blockTime,omitzero"`
	Finality  Finality  `json:"finality,omitzero"`
	// Route says how the transaction was found, if not under the reported hash.
	Route Route `json:"route,omitzero"`
	// Effect is the one of [Effects] that a search by claim took for this execution.
	Effect string `json:"effect,omitzero"`

	// Broadcast is the transaction as it was last seen in the mempool.
	Broadcast *chains.Tx `json:"broadcast,omitzero"`
	// NonceWaits is set if the mempool has a transaction with the nonce of an execution that names none.
	NonceWaits bool `json:"nonceWaits,omitzero"`
	// Successor is the different call that took the transaction's nonce.
	Successor *Successor `json:"successor,omitzero"`
	// Blind says why the endpoint's not knowing the hash proves nothing.
	Blind string `json:"blind,omitzero"`
	// Searches tell, a sentence each, where else the endpoint was asked to look.
	Searches []string `json:"searches,omitzero"`
	// Exhausted is set once they have covered all the blocks that they ever will.
	Exhausted bool `json:"exhausted,omitzero"`
	// Provided, with Exhausted, is what must still hold for that to stand.
	Provided *chains.SearchTerms `json:"provided,omitzero"`

	// Orders bear only on whether it landed, and never on the verdict.
	Orders []OrderState `json:"orders,omitempty"`

	// Answers are keyed by [Query.Key].
	Answers map[string]Answer `json:"answers,omitzero"`
	// Second is what another endpoint showed.
	Second *Evidence `json:"second,omitzero"`

	// Validated is set if each reply was checked against itself, as early releases did not.
	Validated bool `json:"validated,omitzero"`
	// Trusted marks the [Trust] and the release's routes that it was gathered with, which bear on what a search finds.
	Trusted string `json:"trusted,omitzero"`
}

// Finality is how settled a block is.
type Finality string

// The degrees of finality.
const (
	Latest    Finality = "latest"
	Safe      Finality = "safe"
	Finalized Finality = "finalized"
)

// A Route is a way to a transaction other than its reported hash.
type Route string

// The routes.
const (
	ByOwnHash    Route = "own-hash"    // the hash is a user operation's or a Safe's
	ByNonce      Route = "nonce"       // the same call replaced it
	ByOtherRelay Route = "other-relay" // its signed order landed through another relayer
	ByClaim      Route = "claim"       // there was no hash, and the claim was searched for
)

// A Successor is a transaction that took another's nonce.
type Successor struct {
	TxHash   common.Hash `json:"txHash"`
	Block    uint64      `json:"block"`
	Finality Finality    `json:"finality"`
	// Retry is set when the record names it under the same id or intent.
	Retry bool `json:"retry,omitzero"`
	// Empty is set when it does nothing but use the nonce up.
	Empty bool `json:"empty,omitzero"`
	// Doubt says why the action may have landed, or may still, although this took the nonce.
	Doubt string `json:"doubt,omitzero"`
}

// A Query is a question about a contract, put with eth_call or eth_getCode, or about a call
// that the transaction made, answered by replaying it.
type Query struct {
	// Code asks whether To has code, in place of calling it.
	Code     bool
	From, To common.Address
	Value    *big.Int
	Data     []byte
	When     When
	// Nth tells equal calls of one transaction apart, from 0.
	Nth int
	// Optional answers only improve the wording. The others may decide the
	// verdict, and are asked of the latest state if older state is gone.
	Optional bool
}

// When is the state that a query is about.
type When int

// The states that can be asked about.
const (
	Now When = iota
	BeforeBlock
	AfterBlock
	// AsRun asks how the call went inside the transaction.
	AsRun
)

// Key is equal for equal queries about one transaction.
func (q Query) Key() string {
	text := fmt.Appendf(nil, "%t %x %x %v %x %d %d", q.Code, q.From, q.To, q.Value, q.Data, q.When, q.Nth)
	return hexutil.Encode(crypto.Keccak256(text)[:8])
}

// An Answer is the reply to a query. For code, Data is its first bytes.
type Answer struct {
	Data     hexutil.Bytes `json:"data,omitzero"`
	Reverted bool          `json:"reverted,omitzero"`
	// Payments are the native transfers that a call made as it ran, its own first.
	Payments []Payment `json:"payments,omitzero"`
	// Refused is set when the endpoint cannot answer such a query.
	Refused bool `json:"refused,omitzero"`
	// Unsupported, with Refused, says what a replay met that reckon cannot run on any endpoint.
	Unsupported string `json:"unsupported,omitzero"`
	// RefusedBy, with Refused, is the endpoint that will always refuse. It is empty if that only failed to answer.
	RefusedBy string `json:"refusedBy,omitzero"`
	// FromLatest is set if the state that was asked about is gone, and the latest answered in its place.
	FromLatest bool `json:"fromLatest,omitzero"`
}

// A Payment is a native transfer.
type Payment struct {
	From  common.Address `json:"from"`
	To    common.Address `json:"to"`
	Value *big.Int       `json:"value"`
}

// Missing is evidence that a verdict still lacks.
type Missing struct {
	Tx      bool
	Queries []Query
	// Order is set when a signed order was not delivered here, and may have been
	// elsewhere. Signer is whose it is.
	Order  common.Hash
	Signer common.Address
}

// state answers queries from the evidence, and notes those that it cannot.
type state struct {
	answers map[string]Answer
	open    []Query
}

func (s *state) ask(q Query) (Answer, bool) {
	key := q.Key()
	if a, ok := s.answers[key]; ok {
		return a, !a.Refused
	}
	for _, open := range s.open {
		if open.To == q.To && open.Key() == key {
			return Answer{}, false
		}
	}
	s.open = append(s.open, q)
	return Answer{}, false
}

func (s *state) view(q Query) ([]byte, bool) {
	a, known := s.ask(q)
	if a.Reverted {
		return nil, known
	}
	return a.Data, known
}

func (s *state) View(to common.Address, data []byte) ([]byte, bool) {
	return s.view(Query{To: to, Data: data})
}

func (s *state) ViewBefore(to common.Address, data []byte) ([]byte, bool) {
	return s.view(Query{To: to, Data: data, When: BeforeBlock})
}

func (s *state) ViewAfter(to common.Address, data []byte) ([]byte, bool) {
	return s.view(Query{To: to, Data: data, When: AfterBlock})
}

func (s *state) HasCode(account common.Address) (has, known bool) {
	a, known := s.ask(Query{Code: true, To: account, When: AfterBlock})
	return len(a.Data) > 0, known
}

func (s *state) IsDelegated(account common.Address) bool {
	a, _ := s.ask(Query{Code: true, To: account, When: AfterBlock})
	return bytes.HasPrefix(a.Data, delegationPrefix)
}

// delegationPrefix starts the code of an account that has delegated by EIP-7702.
var delegationPrefix = []byte{0xef, 0x01, 0x00}

func (s *state) Reverts(to common.Address, data []byte) bool {
	a, _ := s.ask(Query{To: to, Data: data, When: AfterBlock})
	return a.Reverted
}
