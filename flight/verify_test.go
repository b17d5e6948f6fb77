package flight

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight/internal/merkle"
)

func accepts(text []byte) bool {
	p, err := ParseProof(text)
	return err == nil && Verify(p).Valid
}

func encode(t testing.TB, v any) []byte {
	text, err := json.Marshal(v)
	must(t, err)
	return text
}

func disclose(t testing.TB, l *Log, seq uint64, opened ...Field) *Disclosure {
	t.Helper()
	d, err := l.Disclose(seq, opened...)
	must(t, err)
	return d
}

func TestEveryStepOfEverySmallLogVerifies(t *testing.T) {
	l := filled(t, 1, 2, 3, 4, 5, 6, 7, 8, 9)
	chain := anchored(t, l)
	for seq := range uint64(45) {
		p, err := ParseProof(encode(t, disclose(t, l, seq, fields[:seq%5]...)))
		must(t, err)
		r := Verifier{Anchors: chain}.Verify(t.Context(), p)
		if !r.Valid || r.Signer != l.agent || r.Witness == nil {
			t.Fatalf("step %d: %+v", seq, r)
		}
		for _, c := range r.Checks {
			climb := c.Climb
			if climb != nil && len(climb.Rungs) > 0 && climb.Rungs[len(climb.Rungs)-1].Node != climb.Root {
				t.Errorf("step %d: the %s path is drawn to another root", seq, c.Name)
			}
		}
	}
}

// variants calls try with the document changed in one place, in each way that suits what is there.
func variants(v any, path string, put func(any), try func(what string)) {
	attempt := func(what string, other any) {
		put(other)
		try(path + " " + what)
		put(v)
	}
	attempt("null", nil)
	switch v := v.(type) {
	case map[string]any:
		more := maps.Clone(v)
		more["extra"] = 1
		attempt("with another member", more)
		for _, name := range slices.Sorted(maps.Keys(v)) {
			// Leaving out an opening or the anchor gives a true proof of less.
			if path != "/opened" && name != "anchor" {
				less := maps.Clone(v)
				delete(less, name)
				attempt("without "+name, less)
			}
			variants(v[name], path+"/"+name, func(other any) { v[name] = other }, try)
		}
	case []any:
		attempt("longer", append(slices.Clone(v), v[0]))
		attempt("shorter", v[1:])
		for i := range v {
			variants(v[i], fmt.Sprint(path, "/", i), func(other any) { v[i] = other }, try)
		}
	case float64:
		for _, other := range []any{v + 1, v - 1, v + 1<<32, fmt.Sprint(v)} {
			attempt(fmt.Sprint(other), other)
		}
	case string:
		others := []string{"", v + " ", v + "00", v[1:], strings.ToUpper(v), strings.Replace(v, "Z", "+00:00",
			1), strings.Replace(v, "Z", "1Z", 1),
			"tool", "model", "failure", "pending", "eip712", "eip191"}
		for i := range v {
			others = append(others, v[:i]+map[bool]string{true: "1", false: "0"}[v[i] == '0']+v[i+1:])
		}
		for _, other := range others {
			if other != v {
				attempt(other, other)
			}
		}
	}
}

func TestChangingAnyValueFailsEvenOffline(t *testing.T) {
	l := filled(t, 3, 7, 2)
	anchored(t, l)
	for _, seq := range []uint64{3, 6} {
		var doc any
		must(t, json.Unmarshal(encode(t, disclose(t, l, seq, Prompt, Result, Claim)), &doc))
		tried := 0
		variants(doc, "", func(other any) { doc = other }, func(what string) {
			tried++
			if accepts(encode(t, doc)) {
				t.Errorf("accepted with %s", what)
			}
		})
		t.Logf("%d changes", tried)
		if tried < 1500 || !accepts(encode(t, doc)) {
			t.Errorf("after %d changes, the original is not accepted", tried)
		}
	}
}

func firstFailure(d *Disclosure) string {
	for _, c := range Verify(d).Checks {
		if c.Outcome == Failed {
			return c.Name + ": " + c.Text
		}
	}
	return "none"
}

func TestKnownAttacksAreRefused(t *testing.T) {
	l := filled(t, 4)
	for want, attack := range map[string]func(d *Disclosure){
		"signature: the signature has a high s": func(d *Disclosure) {
			s := d.Batch.Signature
			new(big.Int).Sub(crypto.S256().Params().N, new(big.Int).SetBytes(s[32:64])).FillBytes(s[32:64])
			s[64] = 55 - s[64]
			key, err := crypto.SigToPub(d.Batch.ID().Bytes(), append(s[:64:64], s[64]-27))
			if err != nil || crypto.PubkeyToAddress(*key) != l.agent {
				t.Fatal("the twin signature does not recover to the agent, so it tests nothing")
			}
		},
		"signature: a signature is 65 bytes": func(d *Disclosure) { d.Batch.Signature[64] -= 27 },
		"signature: the header is not signed by": func(d *Disclosure) {
			forged, err := sign(d.Batch.Header, EIP712, keyOf(2))
			d.Batch = forged
			must(t, err)
		},
		"opening: args": func(d *Disclosure) {
			d.Opened[Args], d.Step.Commitments.Args = d.Opened[Prompt], d.Step.Commitments.Prompt
		},
		"opening: prompt": func(d *Disclosure) {
			d.Opened[Prompt] = Opening{Salt: d.Opened[Prompt].Salt, JSON: d.Opened[Prompt].Text}
		},
		"format: the opening of prompt has both": func(d *Disclosure) {
			d.Opened[Prompt] = Opening{d.Opened[Prompt].Salt, d.Opened[Prompt].Text, new("1")}
		},
		// A path cut short offers the step in the place of the node above it.
		"inclusion: the step and its path": func(d *Disclosure) { d.Path, d.Batch.LastSeq = d.Path[1:], 1 },
	} {
		d := disclose(t, l, 0, Prompt)
		attack(d)
		if !strings.HasPrefix(firstFailure(d), want) {
			t.Errorf("the first failure is %q, want %q", firstFailure(d), want)
		}
	}
}

func TestAnInnerNodeIsNoLeaf(t *testing.T) {
	l := filled(t, 1, 1, 1, 4)
	anchored(t, l)
	d := disclose(t, l, 3)
	left, right := d.Step.hash(), d.Path[0]
	inner := Verify(d).Checks[1].Climb.Rungs[0].Node
	// The tree alone would take the node itself, in a tree of half the size.
	must(t, merkle.Check(inner, 0, 2, d.Path[1:], d.Batch.Root))
	for _, data := range [][]byte{
		slices.Concat(left[:], right[:]), slices.Concat([]byte{1}, left[:], right[:]), inner[:],
	} {
		if merkle.Check(merkle.Leaf(data), 0, 2, d.Path[1:], d.Batch.Root) == nil {
			t.Errorf("%x passes for a leaf", data)
		}
	}
	// Neither size can be halved: one is signed, and the other attested.
	d.Anchor.Size, d.Anchor.Index, d.Anchor.Path = 2, 1, d.Anchor.Path[1:]
	if got := firstFailure(d); !strings.HasPrefix(got, "epoch") {
		t.Errorf("a halved epoch fails at %q", got)
	}
}

func TestAnAnchorMustBeOnChain(t *testing.T) {
	l := filled(t, 2)
	outcomes := func(v Verifier, d *Disclosure) (list []Outcome) {
		for _, c := range v.Verify(t.Context(), d).Checks {
			list = append(list, c.Outcome)
		}
		return list
	}
	empty := &ledger{}
	if got := outcomes(Verifier{Anchors: empty}, disclose(t, l, 0)); !slices.Equal(got,
		[]Outcome{Holds, Holds, Holds, Undecided, Undecided, Skipped}) {
		t.Errorf("before anchoring: %v", got)
	}
	chain := anchored(t, l)
	d := disclose(t, l, 0)
	d.Anchor.Attestation = d.Anchor.Epoch.Attestation(d.Anchor.Attester, d.Anchor.Time-86400)
	if got := outcomes(Verifier{Anchors: chain}, d); !slices.Equal(got,
		[]Outcome{Holds, Holds, Holds, Holds, Failed, Skipped}) {
		t.Errorf("backdated: %v", got)
	}
}

type agreeable struct{ given []byte }

func (a *agreeable) CheckClaim(_ context.Context, _ common.Address, _ Clear, claim []byte) (*Judgement, error) {
	a.given = claim
	return &Judgement{Verdict: Confirmed}, nil
}

func TestASealedClaimIsNeverConfirmed(t *testing.T) {
	l, checker := filled(t, 1), &agreeable{}
	if r := (Verifier{Claims: checker}).Verify(t.Context(), disclose(t, l, 0, Args)); r.Claim.Verdict != Unverifiable ||
		checker.given != nil {
		t.Errorf("sealed: %+v", r.Claim)
	}
	if r := (Verifier{Claims: checker}).Verify(t.Context(), disclose(t, l, 0, Claim)); r.Claim.Verdict != Confirmed ||
		string(checker.given) != `{"kind":"call"}` {
		t.Errorf("opened: %+v", r.Claim)
	}
}

func TestADisclosureLeaksNothingElse(t *testing.T) {
	w := writer(t, t.TempDir(), Options{})
	bare, full := entry(0), entry(0)
	bare.Prompt, bare.Args = nil, nil
	full.Time, bare.Time = epochStart, epochStart
	_, err := w.Append(full, full, bare, full)
	must(t, err)
	_, err = w.Seal()
	must(t, err)
	seen, sizes := map[any]bool{}, map[int]bool{}
	for s, err := range w.Log().Steps(0) {
		must(t, err)
		d := disclose(t, w.Log(), s.Seq, Claim)
		text := encode(t, d)
		sizes[len(text)] = true
		for i, commitment := range d.Step.Commitments.list() {
			salt, _ := s.salts[i].MarshalText()
			if seen[*commitment] || seen[s.salts[i]] || bytes.Contains(text, salt) != (fields[i] == Claim) ||
				bytes.Contains(text, []byte("secret")) {
				t.Errorf("step %d gives away its %s:\n%s", s.Seq, fields[i], text)
			}
			seen[*commitment], seen[s.salts[i]] = true, true
		}
	}
	if len(sizes) != 1 || len(seen) != 32 {
		t.Errorf("the proofs have sizes %v, so they tell which fields a step has", sizes)
	}
}
