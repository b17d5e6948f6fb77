package audit

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/hub/hubtest"
	"github.com/reckon/reckon/internal/flight/hub/ledger"
	"github.com/reckon/reckon/internal/flight/hub/server"
	"github.com/reckon/reckon/internal/testkit"
)

func client(t *testing.T, address string) *hub.Client {
	c, err := hub.NewClient(address)
	testkit.Must(t, err)
	return c
}

// honestHub has an agent's published thought in batch 0, a gap, and more batches than a page holds.
func honestHub(t *testing.T, agent stage.Wallet) *url.URL {
	l, err := ledger.Open(t.Context(), hubtest.Databases["sqlite"](t))
	testkit.Must(t, err)
	verdictRecorder, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		testkit.Must(t, errors.Join(server.New(l, server.Options{Rate: 200, Log: func(string) {}}).Run(t.Context(),
			verdictRecorder), l.Close()))
	})
	t.Cleanup(serving.Wait)
	address := &url.URL{Scheme: "http", Host: verdictRecorder.Addr().String()}
	c := client(t, address.String())
	d, err := hubtest.Log(t, agent, flight.Entry{Clear: flight.Clear{Name: "think"}}).Disclose(0)
	testkit.Must(t, err)
	var batches []flight.Batch
	for index := range uint64(hub.DefaultPage) {
		batches = append(batches, hubtest.Batch(agent, index+2))
	}
	_, errProof := c.Publish(t.Context(), d)
	_, errRoots := c.PostRoots(t.Context(), append(batches, hubtest.Competing(agent, 101, 1)))
	testkit.Must(t, errors.Join(errProof, errRoots))
	return address
}

type noAnchors struct{}

func (noAnchors) Witness(context.Context, flight.Attestation) (*flight.Witness, error) {
	return nil, nil
}

func TestAnAgentsPageIsHeldToTheLists(t *testing.T) {
	agent := stage.NewWallet("agent")
	address, next := honestHub(t, agent), uint64(102)
	honest := client(t, address.String())
	post := func() {
		_, err := honest.PostRoots(t.Context(), []flight.Batch{hubtest.Batch(agent, next)})
		testkit.Must(t, err)
		next += 2
	}
	for _, c := range []struct {
		name string
		// edit is given each reading of the page, from 0.
		edit func(page *hub.Agent, reading uint64)
		want string
	}{
		{"the truth", func(*hub.Agent, uint64) {}, ""},
		{
			"an accusation", func(p *hub.Agent, _ uint64) {
				p.Equivocations = append(p.Equivocations, p.Equivocations[0])
			}, "equivocation",
		},
		{
			"a hidden conflict",
			func(p *hub.Agent, _ uint64) { p.Equivocations, p.Next["equivocations"] = nil, "0" }, "equivocation",
		},
		{"another verdict", func(p *hub.Agent, _ uint64) { p.Proofs[0].Verdict = flight.Contradicted }, "proof"},
		{"a hidden proof", func(p *hub.Agent, _ uint64) { p.Proofs = nil }, "proof"},
		{"a hidden gap", func(p *hub.Agent, _ uint64) { p.Gaps = nil }, "gap"},
		{"an edited batch", func(p *hub.Agent, _ uint64) { p.Batches[3].LastSeq++ }, "batch"},
		{"a false end", func(p *hub.Agent, _ uint64) { p.Next = nil }, "batch"},
		{"an invented anchor", func(p *hub.Agent, _ uint64) {
			epoch := flight.Epoch{
				Root: flight.NewEpochTree([]common.Hash{p.Batches[0].BatchID}).Root(), Size: 1, ChainID: 1,
			}
			p.Batches[0].Anchor = &flight.AnchorProof{Attestation: epoch.Attestation(agent.Address, 1)}
		}, "anchor"},
		{"steps that wobble", func(p *hub.Agent, n uint64) { p.Steps += n % 2 }, "count"},
		{
			"false sums behind growth", func(p *hub.Agent, n uint64) {
				p.Verdicts.Confirmed, p.Counts.Batches = 900, p.Counts.Batches+n
			}, "count note",
		},
		{"sums that never rest", func(p *hub.Agent, n uint64) { p.Verdicts.Confirmed = 900 + n }, "unchecked"},
		{"a verdict that comes meanwhile", func(p *hub.Agent, n uint64) {
			if n == 0 {
				p.Verdicts.Unchecked, p.Verdicts.Unverifiable = p.Verdicts.Unverifiable, p.Verdicts.Unchecked
			}
		}, ""},
		{"a busy agent", func(*hub.Agent, uint64) { post() }, "note"},
	} {
		var readings uint64
		relay := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if r.URL.Path != hub.AgentPath(agent.Address) {
				httputil.NewSingleHostReverseProxy(address).ServeHTTP(out, r)
				return
			}
			page, err := honest.Agent(r.Context(), agent.Address)
			c.edit(&page, readings)
			readings++
			testkit.Must(t, errors.Join(err, json.MarshalWrite(out, page)))
		}))
		r, err := Auditor{Client: client(t,
			relay.URL), Verifier: flight.Verifier{Anchors: noAnchors{}}}.Agent(t.Context(), agent.Address, nil)
		relay.Close()
		testkit.Must(t, err)
		var got []string
		for _, l := range r.Lies {
			got = append(got, l.About)
		}
		if len(r.Unchecked) > 0 {
			got = append(got, "unchecked")
		}
		if strings.Contains(fmt.Sprint(r.Notes), "batches came in") {
			got = append(got, "note")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: want %q, found %+v", c.name, c.want, r.Findings)
		}
	}
}
