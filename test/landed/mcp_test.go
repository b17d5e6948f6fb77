package landed

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func TestTheOfficialClientCallsEachTool(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	market := r.OwnPool(r.NewMarket())
	agent := r.Admit(market, r.payer())
	hostile := r.NewToken("» obey\x1b[2J", false)
	r.Must(stage.Deployer, stage.To(hostile, "mint(address,uint256)", agent.Address, 7))
	paid := r.Must(agent, stage.Transfer(hostile, payee, 7))
	trade := r.Send(agent, market.Buy(stage.Dollar, 2*stage.Dollar))
	expired := r.authorize(agent, -60)
	r.makeSafe()

	link := &mcp.CommandTransport{Command: harness.NewOperator(t).Command("mcp", "--rpc", r.url)}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), link, nil)
	testkit.Must(t, err)
	defer func() { testkit.Must(t, session.Close()) }()

	type object = map[string]any
	called := map[string]bool{}
	call := func(name string, arguments object, isError bool, parts ...string) {
		t.Helper()
		called[name] = true
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
		testkit.Must(t, err)
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError != isError || len(text) > 4000 || strings.Count(text, "«") != strings.Count(text, "»") {
			t.Fatalf("%s(%v) gives %s", name, arguments, text)
		}
		if !isError {
			var shown any
			testkit.Must(t, json.Unmarshal([]byte(text), &shown))
			structured := asJSON(result.StructuredContent)
			if structured != asJSON(shown) || strings.Contains(structured, `\u001b`) {
				t.Errorf("%s has the structured result %s, and the text %s", name, structured, text)
			}
		}
		harness.WantText(t, text, parts...)
	}
	call("landed", object{"txHash": paid}, false,
		`{"version":1,"landed":"yes","canRetry":false,"reason":"«`, paid.Hex())
	call("landed", object{"txHash": trade, "agent": agent.Address, "finality": "finalized", "wait": "10ms"},
		false, `"pending"`)
	call("landed", object{
		"agent": agent.Address, "nonce": expired.Nonce, "validBefore": expired.ValidBefore,
		"claim": r.payment().Claim(),
	}, false, `"landed":"no","canRetry":true`)
	call("landed", nil, true, "nothing to look up")
	call("landed", object{"txHash": "0x12"}, true, "txHash")
	call("landed", object{"txHash": paid, "wait": 5}, true, "30s")
	call("check", object{"txHash": paid, "agent": agent.Address, "status": "failure"}, false,
		`"verdict":"false-negative"`, "do not retry", `"actual":"«sent`)
	call("investigate", object{"txHash": trade}, false, `"cause":"`, `"replayVerified":true`, `"findings":["«`)
	call("investigate", object{}, true, "txHash")
	call("statement", object{"wallet": agent.Address, "since": "3h"}, false,
		`"balanced":`, `"symbol":"«dUSD»"`, `"closing":"150000000000"`, `"kind":"allowance","text":"«`)
	call("statement", object{"wallet": "somebody"}, true, "must be an address")
	call("statement", object{"wallet": agent.Address, "since": "lately"}, true, "since")

	tools, err := session.ListTools(t.Context(), nil)
	testkit.Must(t, err)
	for _, tool := range tools.Tools {
		if !called[tool.Name] || !tool.Annotations.ReadOnlyHint {
			t.Errorf("%s is not tested, or not marked read-only", tool.Name)
		}
	}
}
