package harness

import (
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/testkit"
)

// A HubProcess is a running reckon hub.
type HubProcess struct {
	*exec.Cmd
	URL string
}

func (o Operator) Hub(args ...string) HubProcess {
	cmd := o.Command(append([]string{"hub", "--listen", "0"}, args...)...)
	return HubProcess{cmd, testkit.Serve(o.T, cmd, "http://127.0.0.1:")}
}

func (h HubProcess) Get(t testing.TB, path string) string {
	t.Helper()
	response, err := http.Get(h.URL + path)
	testkit.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testkit.Must(t, err)
	return string(text)
}

// An AgentPage is declared apart from the code that writes it. Lies and the readings are hub check's.
type AgentPage struct {
	Batches []struct {
		BatchID common.Hash
		Index   uint64
		Anchor  *struct{ UID common.Hash }
		Reading struct{ Outcome string }
	}
	Gaps          []struct{ First, Last uint64 }
	Equivocations []json.RawMessage
	Verdicts      struct {
		Confirmed, Contradicted, Unverifiable, Unchecked int
		Coverage                                         float64
	}
	Lies []struct{ About, Text string }
}

func (h HubProcess) Agent(t testing.TB, address common.Address) (page AgentPage) {
	t.Helper()
	testkit.Must(t, json.Unmarshal([]byte(h.Get(t, "/v1/flight/agents/"+address.Hex())), &page))
	return page
}

func (h HubProcess) Settled(t testing.TB) bool {
	return strings.Contains(h.Get(t, "/healthz"), `"waiting":0`)
}
