package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

const (
	oldHead      = 2 * time.Minute
	slowLatency  = time.Second
	narrowLogs   = 500
	otherService = "add another endpoint with --rpc"
)

// Endpoint is what was measured of one. A null oldest block means that there is none.
type Endpoint struct {
	Name           string  `json:"name"`
	Up             bool    `json:"up"`
	ChainID        uint64  `json:"chainId,omitzero"`
	Head           uint64  `json:"head"`
	HeadAgeSeconds int64   `json:"headAgeSeconds"`
	LatencyMS      float64 `json:"latencyMs"`
	BatchCap       int     `json:"batchCap"`
	// BatchCapped is false where the endpoint took the largest batch that was tried.
	BatchCapped       bool    `json:"batchCapped"`
	LogRange          uint64  `json:"logRange,omitzero"`
	OldestBlock       *uint64 `json:"oldestBlock"`
	OldestTransaction *uint64 `json:"oldestTransaction"`
	OldestState       *uint64 `json:"oldestState"`
	Metered           bool    `json:"metered"`
	// Rate is in calls a second, and zero if none was refused. DayCalls is zero if it cannot sweep a day.
	Rate     int    `json:"rate,omitzero"`
	DayCalls uint64 `json:"dayCalls,omitzero"`
}

// An endpointExam measures one endpoint, and says what each measure means.
type endpointExam struct {
	checks
	Endpoint
	session   *gather.Session
	abilities gather.Abilities
}

// examineEndpoint is given, for each chain, the time of the records' oldest execution.
func examineEndpoint(
	ctx context.Context, client *rpc.Client, needs map[uint64]time.Time, now time.Time,
) (Endpoint, []Check) {
	e := endpointExam{checks: checks{subject: "endpoint " + client.Name()}, Endpoint: Endpoint{Name: client.Name()}}
	tip, err := endpoints.ReadTip(ctx, client)
	if err != nil {
		e.add(problem, "connection", err.Error(), "check the URL and its key, and that the node is running")
		return e.Endpoint, e.list
	}
	e.examineTip(tip, now)

	e.session = gather.NewSession(endpoints.Conn{Client: client, Tip: tip}, reconcile.Trust{})
	e.abilities, err = e.session.Probe(ctx)
	if err != nil {
		e.add(problem, "connection", "it stopped answering: "+err.Error(), "try again, or "+otherService)
		return e.Endpoint, e.list
	}
	e.examineSpeed()
	e.examineHistory(cmp.Or(needs[tip.ChainID], needs[0]))
	e.examineLogs()
	e.examineCost()
	return e.Endpoint, e.list
}

func (e *endpointExam) examineTip(tip endpoints.Tip, now time.Time) {
	age := now.Sub(tip.Head.Time())
	e.Up = true
	e.ChainID = tip.ChainID
	e.Head = tip.Head.Number
	e.HeadAgeSeconds = int64(max(0, age.Seconds()))

	e.ok("chain", "%s (id %d)", chains.Known(tip.ChainID).Name, tip.ChainID)
	head := fmt.Sprintf("block %s, %s old", show.Number(e.Head), show.Age(age))
	if age > oldHead {
		e.add(warning, "head", head, "unless the chain is idle, the node is behind or this machine's clock is wrong")
	} else {
		e.ok("head", "%s", head)
	}
	if tip.Finalized == nil {
		e.add(warning, "finality", "it serves no finalized block, so evidence is checked again on every run",
			"use an endpoint that serves the finalized tag")
	} else {
		e.ok("finality", "%s behind the head", show.Count(e.Head-min(e.Head, tip.Finalized.Number), "block"))
	}
}

func (e *endpointExam) examineSpeed() {
	e.LatencyMS = float64(e.abilities.Latency.Microseconds()) / 1000
	e.BatchCap = e.abilities.BatchCap
	e.BatchCapped = e.abilities.Capped

	latency := fmt.Sprintf("%.0f ms", max(1, e.LatencyMS))
	if e.abilities.Latency > slowLatency {
		e.add(warning, "latency", latency, "use a nearer endpoint")
	} else {
		e.ok("latency", "%s", latency)
	}
	if e.BatchCapped {
		e.ok("batch cap", "%s; reckon keeps within it", show.Count(e.BatchCap, "call"))
	} else {
		e.ok("batch cap", "at least %s", show.Count(e.BatchCap, "call"))
	}
}

// examineHistory is given the time of the record's oldest execution, if there is one.
func (e *endpointExam) examineHistory(since time.Time) {
	depth := func(name string, oldest *chains.Header, consequence, remedy string) *uint64 {
		switch {
		case oldest == nil:
			e.add(warning, name, "none found: "+consequence, remedy)
			return nil
		case oldest.Number <= 1:
			e.ok(name, "the whole history")
		case !since.IsZero() && since.Before(oldest.Time()):
			e.add(warning, name, fmt.Sprintf("from block %s (%s), which is after the record starts: before it, %s",
				show.Number(oldest.Number), show.Time(oldest.Time()), consequence), remedy)
		default:
			e.ok(name, "from block %s, the last %s", show.Number(oldest.Number), show.Age(e.ageOf(oldest)))
		}
		return &oldest.Number
	}
	e.OldestBlock = depth("blocks", e.abilities.Blocks,
		"executions are unverifiable", "add an endpoint with full history")
	e.OldestTransaction = depth("transactions", e.abilities.Transactions,
		"executions are unverifiable", "add an endpoint that indexes all transactions")
	e.OldestState = depth("state", e.abilities.State,
		"a sweep misses actions that leave no log, and reverts have no reason", "add an archive endpoint")
}

func (e *endpointExam) ageOf(block *chains.Header) time.Duration {
	return e.session.Tip.Head.Time().Sub(block.Time())
}

func (e *endpointExam) keepsADayOfState() bool {
	oldest := e.abilities.State
	return oldest != nil && (oldest.Number <= 1 || e.ageOf(oldest) >= 24*time.Hour)
}

func (e *endpointExam) examineLogs() {
	e.LogRange = e.abilities.LogRange
	stateWillDo := e.abilities.ReadsFootprints && e.keepsADayOfState()
	switch {
	case e.session.Client.LogsNeedAddress() && e.abilities.ReadsFootprints:
		e.ok("logs", "only those of named contracts, so wallets are searched by their nonces and balances")
	case e.abilities.LogError != "":
		e.add(warning, "logs", "it would not search them: "+e.abilities.LogError,
			"for sweeps and smart accounts, "+otherService)
	case e.LogRange == 0:
		e.ok("logs", "no limit met")
	case e.LogRange < narrowLogs && !stateWillDo:
		e.add(warning, "logs", show.Count(e.LogRange, "block")+" a query, so long sweeps will have gaps", otherService)
	default:
		e.ok("logs", "%s a query", show.Count(e.LogRange, "block"))
	}
}

// examineCost says what the endpoint's limits mean for a day's sweep.
func (e *endpointExam) examineCost() {
	client := e.session.Client
	e.Metered = client.Metered()
	if client.Usage().Refused > 0 && client.Rate() > 0 {
		e.Rate = int(math.Round(client.Rate()))
		e.ok("rate", "it takes about %s a second; reckon keeps within that", show.Count(e.Rate, "call"))
	}
	day := e.session.DayCost(e.abilities)
	if day.Blocks == 0 {
		return
	}
	if !e.keepsADayOfState() {
		e.add(warning, "a day", "it cannot sweep a whole day, since it does not keep the state that long",
			"add an archive endpoint, or keep reckon watch running")
		return
	}
	e.DayCalls = day.Calls
	text := fmt.Sprintf("about %s to sweep a wallet that acts %d times in its %s",
		show.Count(day.Calls/10*10, "call"), gather.DayActions, show.Count(day.Blocks, "block"))
	if e.Rate > 0 {
		text += ", or " + show.Age(time.Duration(day.Calls)*time.Second/time.Duration(e.Rate))
	}
	if day.ByState {
		text += "; that goes by nonces and balances, since its logs cost too much"
	}
	e.ok("a day", "%s", text)
}

// examineCoverage checks that every chain that is needed has an endpoint.
func examineCoverage(endpoints []Endpoint, needs map[uint64]time.Time, public bool) []Check {
	c := checks{subject: "chains"}
	served := map[uint64]int{}
	for _, e := range endpoints {
		if e.Up {
			served[e.ChainID]++
		}
	}
	if len(endpoints) == 0 {
		c.add(problem, "endpoints", "none is given", "pass --rpc URL, set ETH_RPC_URL, or put rpc in the config")
	} else if public {
		c.add(warning, "endpoints", "none is given, so public ones are used", "pass --rpc URL for one of your own")
	}
	for _, id := range slices.Sorted(maps.Keys(needs)) {
		name := chains.Known(id).Name
		switch {
		case id == 0 && len(served) > 1:
			c.add(problem, "no chainId", "some executions name no chain, and the endpoints serve several",
				"pass --chain NAME")
		case id == 0:
		case served[id] == 0:
			c.add(problem, name, "no endpoint that answers serves it", "pass --rpc with an endpoint for "+name)
		case served[id] == 1:
			c.ok(name, "one endpoint; a second would give failover and cross-checks")
		default:
			c.ok(name, "%d endpoints, for failover and cross-checks", served[id])
		}
	}
	return c.list
}
