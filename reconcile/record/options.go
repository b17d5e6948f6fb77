package record

import (
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

// Options are the operator's word on what a record leaves unclear. The zero value suits most.
type Options struct {
	// Map has rules such as "txHash=result.hash". docs/records.md gives their forms.
	Map []string
	// Zone is that of times that name none. Nil means UTC, with a note.
	Zone *time.Location
	// Dates is "dmy" or "mdy", or "" to reject a date that could be either.
	Dates string
	// AgentGiven keeps a "from", which may be a relayer, from being taken for the agent.
	AgentGiven bool
	// Names, in lower case, stand for addresses in an agent, a claim or a quote.
	Names map[string]common.Address
}

// Validate reports the first option that cannot be understood.
func (o Options) Validate() error {
	_, err := o.compile()
	return err
}

func (o Options) compile() (fields.Options, error) {
	compiled := fields.Options{Zone: o.Zone, Dates: o.Dates, AgentGiven: o.AgentGiven, Names: o.Names}
	if o.Dates != "" && o.Dates != "dmy" && o.Dates != "mdy" {
		return compiled, fmt.Errorf("dates: %.20q is not dmy or mdy", o.Dates)
	}
	for _, rule := range o.Map {
		if err := compiled.Map(rule); err != nil {
			return compiled, fmt.Errorf("map: %w", err)
		}
	}
	return compiled, nil
}

// ParseClaim reads a claim's JSON object.
func ParseClaim(text []byte) (*reconcile.Claim, error) { return fields.Claim(string(text)) }
