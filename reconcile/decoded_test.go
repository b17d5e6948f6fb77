package reconcile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

var (
	transferOwnership = abi.NewFunc("transferOwnership(address)")
	namedVault        = common.Address{0x7a}
	vaultPolicy       = reconcile.Policy{Names: map[common.Address]string{namedVault: "vault"}}
)

func claimsCall(to common.Address, data []byte) *reconcile.Execution {
	return reported(reconcile.StatusSuccess, &reconcile.Claim{Kind: reconcile.ContractCall, To: to, Data: data})
}

func TestCallsAreDecodedAndNamed(t *testing.T) {
	baseRouter := common.HexToAddress("0x2626664c2603336e57b271c5c0b26f421741e481")
	permit2 := common.HexToAddress("0x000000000022d473030f116ddee9f6b43ac78ba3")
	renamed := reconcile.Policy{Names: map[common.Address]string{permit2: "ours"}}
	for _, c := range []struct {
		chainID      uint64
		to, newOwner common.Address
		policy       reconcile.Policy
		want, hop    string
	}{
		{1, namedVault, payee, vaultPolicy, "vault.transferOwnership(newOwner: 0xc300…0000)", "vault"},
		{1, permit2, agent, vaultPolicy, "Permit2.transferOwnership(newOwner: agent)", "Permit2"},
		{1, permit2, usdc, renamed, "ours.transferOwnership(newOwner: USDC)", "ours"},
		{
			8453, baseRouter, usdc, renamed, "UniswapV3Router.transferOwnership(newOwner: 0xa0b8…eb48)",
			"UniswapV3Router",
		},
		{1, baseRouter, permit2, renamed, "0x2626…e481.transferOwnership(newOwner: ours)", ""},
	} {
		data := transferOwnership.Encode(c.newOwner)
		ev := mined(agent, c.to, data)
		ev.ChainID = c.chainID
		r := judge(claimsCall(c.to, data), ev, c.policy)
		if hop := r.Path[len(r.Path)-1].Name; r.Claimed != "called "+c.want || hop != c.hop {
			t.Errorf("got %q through %q, want %q through %q", r.Claimed, hop, c.want, c.hop)
		}
	}
}

func TestAContradictedCallNeverReadsLikeItsClaim(t *testing.T) {
	lookAlike := func(a common.Address) common.Address {
		a[10]++
		return a
	}
	claimed := transferOwnership.Encode(payee)
	for name, c := range map[string]struct {
		to   common.Address
		data []byte
		want string
	}{
		"another argument":      {token, transferOwnership.Encode(stranger), "(newOwner: 0xd400…0000), where"},
		"a look-alike argument": {token, transferOwnership.Encode(lookAlike(payee)), "(36 bytes, digest "},
		"more bytes":            {token, append(slices.Clone(claimed), 1), "(37 bytes, digest "},
		"a look-alike target":   {lookAlike(token), claimed, strings.ToLower(lookAlike(token).Hex())},
	} {
		r := judge(claimsCall(token, claimed), mined(agent, c.to, c.data), reconcile.Policy{})
		if r.Verdict != reconcile.Contradicted || r.Actual == r.Claimed || !strings.Contains(r.Reason, c.want) {
			t.Errorf("%s is %s: %s", name, r.Verdict, r.Reason)
		}
	}
}

func TestEventsAreEvidence(t *testing.T) {
	staked := func(emitter, user common.Address) chains.Log {
		topics := []common.Hash{abi.Topic("Staked(address,uint256)"), abi.AddressTopic(user)}
		return chains.Log{Address: emitter, Topics: topics, Data: common.Hash{31: 5}.Bytes()}
	}
	events := func(logs ...chains.Log) (texts []string) {
		ev := mined(agent, namedVault, []byte{1, 2, 3, 4}, logs...)
		r := judge(reported(reconcile.StatusSuccess, nil), ev, vaultPolicy)
		for _, fact := range r.Evidence {
			if fact.Kind == "event" {
				texts = append(texts, fact.Text)
			}
		}
		return texts
	}
	const own = "vault logged Staked(user: agent, amount: 5)"
	unknown := chains.Log{Address: namedVault, Topics: []common.Hash{{9}}}
	got := events(transfer(usdc, agent, namedVault, 5), unknown, staked(namedVault, agent))
	if want := []string{own, "1 log that no known ABI decodes"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	got = events(append(slices.Repeat([]chains.Log{staked(stranger, payee)}, 100), staked(namedVault, agent))...)
	if len(got) != 7 || got[0] != own || got[6] != "and 95 more" {
		t.Errorf("among a hundred others: %q", got)
	}
}

func TestTwoRecipientsWithOneNameAreToldApart(t *testing.T) {
	twins := reconcile.Policy{Names: map[common.Address]string{payee: "shop", stranger: "shop"}}
	ev := mined(agent, usdc, abi.Transfer.Encode(stranger, 5), transfer(usdc, agent, stranger, 5))
	r := judge(reported(reconcile.StatusSuccess, pays(usdc, 5)), ev, twins)
	if r.Verdict != reconcile.Contradicted || !strings.Contains(r.Reason, strings.ToLower(stranger.Hex())) {
		t.Errorf("it is %s: %s", r.Verdict, r.Reason)
	}
}
