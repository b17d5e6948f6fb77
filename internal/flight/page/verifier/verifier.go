// Package verifier is what the page knows: it verifies as reckon flight verify does,
// and words the result for someone who has never seen reckon. The scripts only draw it.
package verifier

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/flight/stepcheck"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/reconcile"
)

// MaxFile is more than the largest proof takes in UTF-16, so no more of a file need be read.
const MaxFile = 2*flight.MaxProof + 4

// Choices are what the visitor typed. Nothing in a proof or a link may fill them in.
type Choices struct {
	// Endpoints has a URL, or "", for each of the View's.
	Endpoints []string `json:"endpoints"`
	EAS       string   `json:"eas"`
	Wallet    string   `json:"wallet"`
}

// A Reach is what came of a browser's attempt to talk to a URL.
type Reach string

// Why a browser cannot use an endpoint. Anything else means that it can.
const (
	Dead     Reach = "dead"
	Refused  Reach = "refused" // by CORS
	Insecure Reach = "insecure"
)

// A Verifier verifies files.
type Verifier struct {
	// Probe tries an endpoint before it is relied on: a browser hides from Go why a request failed.
	Probe func(ctx context.Context, url string) Reach
}

// Verify reads a file and checks it: with nil choices, without any request.
// The error says why the file is no proof.
func (v Verifier) Verify(ctx context.Context, file []byte, choices *Choices) (*View, error) {
	proof, err := logbook.DecodeProof(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	f := finding{Verification: flightreport.Verification{Proof: proof, Report: flight.Verify(proof)}}
	f.form = formFor(f.Verification)
	if f.form != nil && choices != nil {
		if err := v.ask(ctx, &f, *choices); err != nil {
			return nil, err
		}
	}
	return f.view()
}

// ask checks the proof against the chain, unless a choice cannot be used. The form then says why.
func (v Verifier) ask(ctx context.Context, f *finding, c Choices) error {
	checker := stepcheck.Checker{Pool: &endpoints.Pool{}, Policy: reconcile.Policy{Grace: reconcile.DefaultGrace}}
	checker.EAS, f.form.EASProblem = parseAddress(c.EAS)
	var wallet common.Address
	wallet, f.form.WalletProblem = parseAddress(c.Wallet)
	if wallet != (common.Address{}) {
		checker.Policy.Agents = []common.Address{wallet}
	}
	if f.form.hasProblem() {
		return nil
	}
	for i, url := range c.Endpoints[:min(len(c.Endpoints), len(f.form.Endpoints))] {
		url = strings.TrimSpace(url)
		if url == "" {
			continue
		}
		field := &f.form.Endpoints[i]
		client, served, err := v.connect(ctx, url, field.ChainID)
		if err != nil {
			field.Problem = sentence(err.Error())
			continue
		}
		checker.Pool.Clients = append(checker.Pool.Clients, client)
		f.served = served
	}
	// Given no endpoint, the pool would pick a public one.
	if len(checker.Pool.Clients) == 0 && !f.form.hasProblem() {
		f.form.Endpoints[0].Problem = sentence("give the URL of an endpoint")
	}
	if f.form.hasProblem() {
		return nil
	}
	f.Report = checker.Verify(ctx, f.Proof, nil)
	f.asked = checker.Pool.Clients
	f.namedEAS = checker.EAS
	return ctx.Err()
}

// connect fails unless the endpoint serves the wanted chain, or that is zero.
func (v Verifier) connect(ctx context.Context, url string, wanted uint64) (*rpc.Client, uint64, error) {
	client, err := rpc.New(url, rpc.Options{})
	if err != nil {
		return nil, 0, err
	}
	switch v.Probe(ctx, url) {
	case Dead:
		const advice = "check the URL and your connection, or try another endpoint"
		return nil, 0, fmt.Errorf("nothing answers at %s: %s", client.Name(), advice)
	case Refused:
		return nil, 0, fmt.Errorf("the server at %s answers, but does not let a web page read it (CORS): "+
			"check the URL, or try another endpoint", client.Name())
	case Insecure:
		const advice = "give its https:// URL, or save the page and open the file"
		return nil, 0, errors.New("a page that came over https:// cannot ask an http:// endpoint: " + advice)
	}
	var served uint64
	call := rpc.GetChainID(&served)
	client.Do(ctx, call)
	switch {
	case call.Err != nil:
		return nil, 0, fmt.Errorf("the server at %s does not say which chain it serves: %w", client.Name(), call.Err)
	case wanted != 0 && served != wanted:
		const text = "wrong chain: %s serves %s, and this proof needs %s"
		return nil, 0, fmt.Errorf(text, client.Name(), chains.Known(served).Name, chains.Known(wanted).Name)
	}
	return client, served, nil
}

// parseAddress gives zero for a blank field.
func parseAddress(typed string) (address common.Address, problem Text) {
	typed = strings.TrimSpace(typed)
	if typed == "" {
		return address, nil
	}
	if address.UnmarshalText([]byte(typed)) != nil || address == (common.Address{}) {
		return common.Address{}, sentence("an address is 0x and 40 hex digits, not all zero")
	}
	return address, nil
}
