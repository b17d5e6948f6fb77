package flight_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/flight"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// recordTwoSteps makes a sealed log in a new folder.
func recordTwoSteps() *flight.Log {
	dir, err := os.MkdirTemp("", "flight-")
	check(err)
	key, err := crypto.GenerateKey()
	check(err)
	w, err := flight.OpenWriter(dir, key, flight.Options{})
	check(err)
	_, err = w.Append(
		flight.Entry{
			Clear:  flight.Clear{Kind: flight.ModelCall, Name: "plan"},
			Prompt: json.RawMessage(`"Find the cheapest route"`),
		},
		flight.Entry{
			Clear: flight.Clear{Name: "quote"}, Args: json.RawMessage(`{"sell":"ETH"}`),
			Result: json.RawMessage(`"3,100 USDC"`),
		},
	)
	check(err)
	_, err = w.Seal()
	check(err)
	check(w.Close())
	return w.Log()
}

// An agent proves one field of one step, and a stranger checks it.
func Example() {
	agentLog := recordTwoSteps()
	defer os.RemoveAll(agentLog.Dir())
	disclosure, err := agentLog.Disclose(1, flight.Result)
	check(err)
	sent, err := json.Marshal(disclosure)
	check(err)

	proof, err := flight.ParseProof(sent)
	check(err)
	report := flight.Verify(proof)
	fmt.Println(report.Valid, report.Signer == agentLog.Agent(), *proof.(*flight.Disclosure).Opened[flight.Result].Text)
	for _, c := range report.Checks {
		fmt.Println(c.Name, c.Outcome)
	}
	// Output:
	// true true 3,100 USDC
	// opening holds
	// inclusion holds
	// signature holds
	// epoch undecided
	// attestation undecided
	// claim undecided
}

func ExampleLog_Audit() {
	agentLog := recordTwoSteps()
	defer os.RemoveAll(agentLog.Dir())
	path := filepath.Join(agentLog.Dir(), "steps.jsonl")
	text, err := os.ReadFile(path)
	check(err)
	check(os.WriteFile(path, []byte(strings.Replace(string(text), "3,100", "3,900", 1)), 0o600))

	audit, err := agentLog.Audit(context.Background())
	check(err)
	for _, f := range audit.Findings {
		fmt.Println(f.Fault, *f.Seq, flight.Verify(f.Evidence).Valid)
	}
	// Output: edited 1 true
}
