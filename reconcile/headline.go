package reconcile

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/wrapper"
	"github.com/reckon/reckon/internal/render/show"
)

// This file says in one line what an action did: first to the money, and then to who may take it.

// headline is "" if the action had no effect but its calls.
func (j *judgement) headline(d *deeds) string {
	plain, _ := d.transfers()
	paid, pulled := d.net(plain)
	text := joinClauses(j.describeMoney(d), j.describePayments(paid), j.describeIncome(pulled),
		j.describeGrants(d, nil))
	return text + j.throughCall(d)
}

func joinClauses(clauses ...string) string {
	return strings.Join(slices.DeleteFunc(clauses, func(c string) bool { return c == "" }), ", and ")
}

// A flow is the net of one asset's transfers, or of one NFT's, as a transfer to or from the agent.
type flow struct {
	effects.Effect
	// parties are those on the other side, in that direction.
	parties accounts
}

// transfers splits those that the headline is about: plain ones that the calldata asked for, and what calls to
// contracts moved. Where there are no such calls, whatever else moved is a fee, and is left to the list.
func (d *deeds) transfers() (plain, byCalls []effects.Effect) {
	hasCalls := d.steps == nil || slices.ContainsFunc(d.steps, (*step).opaque)
	for _, e := range d.list {
		switch {
		case (!d.isIncoming(e) && !d.isOutgoing(e)) || e.Amount.Sign() == 0:
		case d.wasAskedFor(e):
			plain = append(plain, e)
		case hasCalls:
			byCalls = append(byCalls, e)
		}
	}
	return plain, byCalls
}

func (d *deeds) wasAskedFor(e effects.Effect) bool {
	isIt := func(m move) bool { return !m.approval && m.asset == e.Asset && m.to == e.To }
	asksForIt := func(s *step) bool { return !s.opaque() && slices.ContainsFunc(s.intended, isIt) }
	return slices.ContainsFunc(d.steps, asksForIt)
}

// flows nets what the calls moved, so that a refund or a flash loan does not read as a trade.
func (d *deeds) flows() (gave, got []flow) {
	_, byCalls := d.transfers()
	return d.net(byCalls)
}

func (d *deeds) net(transfers []effects.Effect) (gave, got []flow) {
	type key struct {
		asset common.Address
		id    string
	}
	var order []key
	byKey := map[key][]effects.Effect{}
	for _, e := range transfers {
		k := key{e.Asset, fmt.Sprint(e.TokenID)}
		if byKey[k] == nil {
			order = append(order, k)
		}
		byKey[k] = append(byKey[k], e)
	}
	for _, k := range order {
		in := sumOf(filter(byKey[k], d.isIncoming), func(e effects.Effect) common.Address { return e.From })
		out := sumOf(filter(byKey[k], d.isOutgoing), func(e effects.Effect) common.Address { return e.To })
		switch in.Amount.Cmp(out.Amount) {
		case 1:
			in.Amount.Sub(in.Amount, out.Amount)
			got = append(got, in)
		case -1:
			out.Amount.Sub(out.Amount, in.Amount)
			gave = append(gave, out)
		}
	}
	return gave, got
}

func sumOf(transfers []effects.Effect, party func(effects.Effect) common.Address) flow {
	var sum flow
	amount := new(big.Int)
	for _, e := range transfers {
		sum.Effect = e
		sum.parties = sum.parties.with(party(e))
		amount.Add(amount, e.Amount)
	}
	sum.Amount = amount
	return sum
}

func partiesOf(flows []flow) (parties accounts) {
	for _, f := range flows {
		for _, party := range f.parties {
			parties = parties.with(party)
		}
	}
	return parties
}

func (d *deeds) isExchange() bool {
	gave, got := d.flows()
	return len(d.fills) > 0 || (len(gave) > 0 && len(got) > 0)
}

func (j *judgement) describeMoney(d *deeds) string {
	switch gave, got := d.flows(); {
	case len(d.fills) > 0 && !slices.ContainsFunc(d.fills, func(f *wrapper.Fill) bool { return f.SoldAmount == nil }):
		return list(d.fills, func(f *wrapper.Fill) string { return j.describeFill(d, f) })
	case len(gave) > 0 && d.steps == nil:
		return joinClauses(j.describeOutflow(gave), j.describeIncome(got))
	case len(gave) > 0 && len(got) > 0:
		return j.describeExchange(d, gave, got)
	case len(gave) > 0 && d.mayBePaidEther && gave[0].Asset != effects.Native:
		sold := j.describeFlows(gave, unit.writeRounded)
		return "sold " + sold + ", perhaps for " + j.chain().CoinName() + ", which leaves no log"
	default:
		return j.describePayments(gave) + j.describeIncome(got)
	}
}

// throughCall names the call behind a one-sided flow, which may be a deposit, a bridge or a sale for unlogged ether.
func (j *judgement) throughCall(d *deeds) string {
	called := filter(d.steps, (*step).ranUnseen)
	gave, got := d.flows()
	if isOneSided := (len(gave) > 0) != (len(got) > 0); !isOneSided || len(called) == 0 || called[0].Create {
		return ""
	}
	last := called[len(called)-1]
	return "; " + j.describeCall(last.To, last.Data, nil)
}

func (j *judgement) describeExchange(d *deeds, gave, got []flow) string {
	out, in := j.describeFlows(gave, unit.writeRounded), j.describeFlows(got, unit.writeRounded)
	if d.mayBeRefunded && gave[0].Asset == effects.Native {
		out = "up to " + out
	}
	isPair := len(gave) == 1 && len(got) == 1 && gave[0].TokenID == nil && got[0].TokenID == nil
	isWrapping := isPair && gave[0].Amount.Cmp(got[0].Amount) == 0
	// What is minted or burnt is a share or a receipt more often than it is bought or sold.
	changesSupply := partiesOf(slices.Concat(gave, got)).has(common.Address{})
	switch {
	case isWrapping && gave[0].Asset == effects.Native && got[0].Asset == d.wrapped:
		return "wrapped " + out
	case isWrapping && gave[0].Asset == d.wrapped && got[0].Asset == effects.Native:
		return "unwrapped " + out
	case isPair && !changesSupply:
		return "swapped " + out + " for " + in
	}
	return "gave " + out + " for " + in
}

func (j *judgement) describeFill(d *deeds, f *wrapper.Fill) string {
	sold, bought := j.unit(f.Sold, true).writeRounded(f.SoldAmount), j.unit(f.Bought, true).writeRounded(f.BoughtAmount)
	text := "swapped " + sold + " for " + bought
	if !d.holders.has(f.Receiver) {
		text += ", paid to " + j.name(f.Receiver)
	}
	return text
}

func (j *judgement) describePayments(gave []flow) string {
	if len(gave) == 0 {
		return ""
	}
	what := j.describeFlows(gave, unit.write)
	switch to := partiesOf(gave); {
	case len(to) > 1:
		return fmt.Sprintf("paid %d recipients %s", len(to), what)
	case to[0] == common.Address{} && gave[0].Asset != effects.Native:
		return "burnt " + what
	default:
		return "sent " + what + " to " + j.name(to[0])
	}
}

// describeOutflow does not say that the agent sent it.
func (j *judgement) describeOutflow(gave []flow) string {
	return j.describeFlows(gave, unit.write) + " left the wallet for " + list(partiesOf(gave), j.name)
}

func (j *judgement) describeIncome(got []flow) string {
	if len(got) == 0 {
		return ""
	}
	what := j.describeFlows(got, unit.write)
	if from := partiesOf(got); len(from) == 1 && from[0] != (common.Address{}) {
		return "received " + what + " from " + j.name(from[0])
	}
	return "received " + what
}

// describeFlows counts NFTs where there are many.
func (j *judgement) describeFlows(flows []flow, write func(unit, *big.Int) string) string {
	const maxNamed = 2
	var words []string
	nfts := filter(flows, func(f flow) bool { return f.TokenID != nil })
	for _, f := range flows {
		switch {
		case f.Inferred:
			words = append(words, "~"+write(j.unit(f.Asset, true), f.Amount))
		case f.TokenID == nil:
			words = append(words, write(j.unit(f.Asset, true), f.Amount))
		case len(nfts) == 1:
			words = append(words, j.describeAmount(f.Effect))
		}
	}
	if len(nfts) > 1 {
		words = append(words, show.Count(len(nfts), "NFT"))
	}
	if more := len(words) - maxNamed; more > 1 {
		return strings.Join(words[:maxNamed], ", ") + " and " + show.Count(more, "other asset")
	}
	return strings.Join(words, " and ")
}

// describeGrants words what changed besides balances, but for the claimed approval, which may be nil.
func (j *judgement) describeGrants(d *deeds, claimed *move) string {
	deployed := filter(d.list, func(e effects.Effect) bool { return e.Kind == effects.Deploy })
	var grants []effects.Effect
	for i, e := range d.list {
		switch e.Kind {
		case effects.Transfer, effects.Call:
		case effects.Approval:
			m, _ := moveOf(e)
			if !d.isUsedUp(i) && (claimed == nil || !claimed.matches(m)) {
				grants = append(grants, e)
			}
		case effects.Owner:
			// That a deployer owns what it made goes without saying.
			if len(deployed) == 0 || !d.holders.has(e.To) {
				grants = append(grants, e)
			}
		default:
			grants = append(grants, e)
		}
	}
	isUnlimited := func(e effects.Effect) bool { return e.Kind == effects.Approval && effects.Unlimited(e.Amount) }
	grants = append(grants, filter(d.aside, isUnlimited)...)
	return list(grants, func(e effects.Effect) string { return j.describeEffect(d, e) })
}

// isUsedUp reports whether the action went on to replace an allowance, or to spend as much of its token.
func (d *deeds) isUsedUp(i int) bool {
	allowance := d.list[i]
	spent := new(big.Int)
	for _, e := range d.list[i+1:] {
		isSameAsset := e.Asset == allowance.Asset && e.From == allowance.From &&
			fmt.Sprint(e.TokenID) == fmt.Sprint(allowance.TokenID)
		switch {
		case !isSameAsset:
		case e.Kind == effects.Approval && e.To == allowance.To && e.Permit2 == allowance.Permit2:
			return true
		case e.Kind == effects.Transfer && !d.wasAskedFor(e):
			spent.Add(spent, e.Amount)
		}
	}
	return spent.Sign() > 0 && spent.Cmp(allowance.Amount) >= 0
}
