package flight

import (
	"bytes"
	"os"
	"reflect"
	"testing"

	"github.com/reckon/reckon/internal/testkit/fuzzkit"
)

// FuzzParseProof changes the manual's disclosure. What still verifies may say less than it did, and nothing else.
func FuzzParseProof(f *testing.F) {
	page, err := os.ReadFile("../docs/flight-format.md")
	must(f, err)
	_, block, _ := bytes.Cut(page, []byte("```json\n"))
	block, _, _ = bytes.Cut(block, []byte("```"))
	parsed, err := ParseProof(block)
	must(f, err)
	original := parsed.(*Disclosure)
	if !Verify(original).Valid || original.Anchor == nil || len(original.Opened) == 0 {
		f.Fatal("the manual's disclosure must verify, have an anchor and open a field")
	}
	altered := newEvidence(Altered, original.Batch)
	altered.Leaves = original.Path
	for _, seed := range [][]byte{block, encode(f, original), encode(f, altered), encode(f,
		newEvidence(Gap, original.Batch)), encode(f, newEvidence(Equivocation, original.Batch, original.Batch))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var p Proof
		valid := false
		fuzzkit.Bounded(t, len(text), func() {
			var err error
			p, err = ParseProof(text)
			valid = err == nil && Verify(p).Valid
		})
		if !valid {
			return
		}
		switch p := p.(type) {
		case *Disclosure:
			less := *original
			less.Opened = map[Field]Opening{}
			for field := range p.Opened {
				less.Opened[field] = original.Opened[field]
			}
			if p.Anchor == nil {
				less.Anchor = nil
			}
			if !reflect.DeepEqual(p, &less) {
				t.Errorf("another disclosure verifies: %s", text)
			}
		case *Evidence:
			// These two blame nobody, so anyone can make them.
			if (p.Fault != Gap && p.Fault != Altered) || !reflect.DeepEqual(p.Batches, []Batch{original.Batch}) {
				t.Errorf("an honest agent is blamed: %s", text)
			}
		}
	})
}
