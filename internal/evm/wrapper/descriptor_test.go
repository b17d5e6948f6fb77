package wrapper

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// omission says what a descriptor lacks that a sweep or a search needs, or is "".
func omission(d descriptor) string {
	switch {
	case d.name == "" || (d.decodeCall == nil && d.decodeLog == nil && d.decodeTransfer == nil):
		return "a name and a decoder"
	case len(d.routes) > 0 && len(d.events) == 0 && !d.sweptByNonce && !d.sweptByTransfer:
		return "events, without which no sweep finds its actions"
	case len(d.routes) == 0 && (len(d.events) > 0 || d.decodeLog != nil):
		return "a route"
	}
	for _, e := range d.events {
		if e.topic == (common.Hash{}) || e.wallet == 0 {
			return "each event's topic, and where it names the wallet"
		}
	}
	if own := d.ownHash; own != nil && (own.read == nil || len(own.topics) == 0) {
		return "the topics that carry its own hash, and a way to read it"
	}
	return ""
}

func TestEveryDescriptorIsComplete(t *testing.T) {
	for _, d := range registry {
		if lacks := omission(d); lacks != "" {
			t.Errorf("the descriptor of %q needs %s", d.name, lacks)
		}
		for _, route := range d.routes {
			if route.Via == "" || RouteOf(route.Via) != route {
				t.Errorf("the route %q of %s has no name, or differs from another of that name", route.Via, d.name)
			}
		}
	}
}

func TestAnOmissionIsCaught(t *testing.T) {
	for want, omit := range map[string]func(*descriptor){
		"events":     func(d *descriptor) { d.events = nil },
		"a route":    func(d *descriptor) { d.routes = nil },
		"the wallet": func(d *descriptor) { d.events = []event{{topic: userOperationEvent}} },
		"own hash":   func(d *descriptor) { d.ownHash = &ownHash{read: operationHash} },
		"a decoder":  func(d *descriptor) { d.decodeCall, d.decodeLog = nil, nil },
	} {
		d := entryPoint
		omit(&d)
		if got := omission(d); !strings.Contains(got, want) {
			t.Errorf("a descriptor with no %s is said to need %q", want, got)
		}
	}
}

func TestADecoderCannotUseAnUndeclaredRoute(t *testing.T) {
	register(t, descriptor{name: "new", decodeCall: func(*Tree, frame) []*Action { return []*Action{{Via: "new"}} }})
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.Contains(cause, `does not list the route "new"`) {
			t.Errorf("it ended with %s", cause)
		}
	}()
	Unwrap(Env{}, &chains.Tx{To: &common.Address{1}}, &chains.Receipt{})
}

// Selects reports whether eth_getLogs would return the log for any of the filters.
func Selects(filters []chains.Filter, l chains.Log) bool {
	return slices.ContainsFunc(filters, func(f chains.Filter) bool {
		if len(f.Topics) > len(l.Topics) || (len(f.Addresses) > 0 && !slices.Contains(f.Addresses, l.Address)) {
			return false
		}
		for i, wanted := range f.Topics {
			if len(wanted) > 0 && !slices.Contains(wanted, l.Topics[i]) {
				return false
			}
		}
		return true
	})
}

func TestRegisteringAnEventIsEnoughForASweep(t *testing.T) {
	wallet, other, topic := common.Address{0xa1}, common.Address{0xb2}, abi.Topic("Relayed(address)")
	named := abi.AddressTopic(wallet)
	for place, l := range map[walletPlace]chains.Log{
		inTopic1:  {Address: other, Topics: []common.Hash{topic, named}},
		inTopic2:  {Address: other, Topics: []common.Hash{topic, {}, named}},
		inTopic3:  {Address: other, Topics: []common.Hash{topic, {}, {}, named}},
		asEmitter: {Address: wallet, Topics: []common.Hash{topic}},
	} {
		t.Run(fmt.Sprint("place ", place), func(t *testing.T) {
			receipt := &chains.Receipt{Logs: []chains.Log{l}}
			if Selects(Traces(wallet), l) || !Plain(Env{}, receipt) {
				t.Fatal("the event is known before it is registered")
			}
			register(t, descriptor{events: []event{{topic: topic, wallet: place}}})
			if !Selects(Traces(wallet), l) || Selects(Traces(other), l) {
				t.Error("a sweep does not find it for its wallet alone")
			}
			if Plain(Env{}, receipt) {
				t.Error("its receipt would be judged alone")
			}
		})
	}
}
