// Package fields reads one execution from named values, however people name and spell them.
package fields

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/reconcile"
)

// names lists what each field is called, as keys, the surest first. Those after a
// slash often mean something else, so they count only if their value fits.
var names = withClaimMembers(map[string]string{
	"id": "id executionid execid uuid requestid",
	"time": `time timestamp datetime datetimeutc timeutc timestamputc unixtimestamp timestampms submittedat sentat
		executedat completedat createdat startedat date dateutc
		/ ts at when created recordedat loggedat confirmedat minedat deployedat finishedat asctime
		blocktime blocktimestamp callblocktime evtblocktime`,
	"began":   "began",
	"chainId": "chainid chain network networkid chainname networkname blockchain caip2",
	"agent":   "/ agent agentaddress wallet walletaddress account smartaccount from sender fromaddress",
	"action":  "action / description label summary task name function method type note memo",
	"status": `status txstatus transactionstatus executionstatus reported
		/ state outcome success succeeded ok result failed iserror reverted callsuccess`,
	"txHash": `txhash transactionhash txnhash calltxhash evttxhash hash userophash useroperationhash safetxhash
		/ txid tx txn transaction transactionid txlink transactionlink txurl explorer explorerlink explorerurl
		link url`,
	"orderUid":    "orderuid / orderhash uid",
	"error":       "error errormessage errormsg err failurereason revertreason",
	"nonce":       "nonce authorizationnonce operationnonce",
	"entryPoint":  "/ entrypoint entrypointaddress",
	"validBefore": "validbefore",
	"afterBlock":  "afterblock",
	"intent":      "intent idempotencykey",
	"readOnly":    "readonly",
	"swept":       "swept",

	"claim": "claim", "claim.kind": "claimkind claimtype", "claim.to": "claimto claimrecipient",
	"expectedOut": "expectedout", "expectedOut.asset": "expectedoutasset", "expectedOut.amount": "expectedoutamount",
})

// withClaimMembers adds each member of a claim that has no other name than its own.
func withClaimMembers(names map[string]string) map[string]string {
	for _, member := range claimMembers {
		field := "claim." + member
		names[field] = cmp.Or(names[field], Key(field))
	}
	return names
}

// flatClaim is what a claim's members are called beside a kind, where nothing is nested.
var flatClaim = func() map[string]string {
	flat := map[string]string{"tokenaddress": "claim.token", "recipient": "claim.to"}
	for _, member := range claimMembers {
		flat[Key(member)] = "claim." + member
	}
	return flat
}()

// A meaning is what a name stands for.
type meaning struct {
	key, field string
	rank       int
	loose      bool
}

var meanings = func() map[string]meaning {
	all := map[string]meaning{}
	for field, list := range names {
		loose := false
		for rank, key := range strings.Fields(list) {
			if key == "/" {
				loose = true
				continue
			}
			all[key] = meaning{key, field, rank, loose}
		}
	}
	return all
}()

// Key is a name without its case, spacing and punctuation.
func Key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// Options are the operator's word on what a record leaves unclear.
type Options struct {
	// ListPath is the array of executions, where a JSON document has several.
	ListPath string
	// Zone is that of times that name none. Nil means UTC, with a note.
	Zone *time.Location
	// Dates is "dmy" or "mdy", or "" to refuse a date that could be either.
	Dates string
	// AgentGiven keeps a "from", which may be a relayer, from being taken for the agent.
	AgentGiven bool
	// Names, in lower case, stand for addresses.
	Names map[string]common.Address

	sources map[string]source
	words   map[string]reconcile.Status
}

// A source is a path to a field's value, or a value for every row. With neither, the field is ignored.
type source struct{ path, constant string }

// Map reads one rule: FIELD=PATH, FIELD==VALUE, status.WORD=STATUS or executions=PATH.
func (o *Options) Map(rule string) error {
	name, value, ok := strings.Cut(rule, "=")
	if !ok {
		return fmt.Errorf("%.40q is not FIELD=PATH, as in txHash=result.hash", rule)
	}
	name = strings.TrimSpace(name)
	value = strings.TrimSpace(value)
	if word, ok := strings.CutPrefix(name, "status."); ok {
		status, known := statusWords[Key(value)]
		if !known {
			return fmt.Errorf("%.40q: a status word stands for success, failure or pending", rule)
		}
		if o.words == nil {
			o.words = map[string]reconcile.Status{}
		}
		o.words[statusKey(word)] = status
		return nil
	}
	field := flatClaim[Key(name)]
	if m, known := meanings[Key(name)]; known {
		field = m.field
	}
	switch {
	case name == "executions":
		o.ListPath = value
		return nil
	case field == "":
		known := strings.Join(slices.Sorted(maps.Keys(names)), ", ")
		return fmt.Errorf("%.40q is not a field: give one of %s", name, known)
	case o.sources == nil:
		o.sources = map[string]source{}
	}
	if constant, ok := strings.CutPrefix(value, "="); ok {
		o.sources[field] = source{constant: constant}
	} else {
		o.sources[field] = source{path: value}
	}
	return nil
}

// Means is the field that a column or member stands for, or "".
func (o *Options) Means(name string) string {
	key := Key(name)
	for _, field := range slices.Sorted(maps.Keys(o.sources)) {
		path := o.sources[field].path
		if path != "" && (fits(path, name) || fits(splitPath(path)[0], name)) {
			return field
		}
	}
	return cmp.Or(meanings[key].field, flatClaim[key])
}

// Gives reports whether a rule says where a field comes from.
func (o *Options) Gives(field string) bool { return o.sources[field] != source{} }

// Ignores reports whether a rule says that a field has no source.
func (o *Options) Ignores(field string) bool {
	s, mapped := o.sources[field]
	return mapped && s == source{}
}

// HasPaths reports whether any rule gives a field's place.
func (o *Options) HasPaths() bool {
	for _, s := range o.sources {
		if s.path != "" {
			return true
		}
	}
	return false
}
