package flight

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
)

// findings words an audit, and requires that all its evidence verifies.
func findings(t *testing.T, l *Log, elsewhere ...Batch) string {
	t.Helper()
	a, err := l.Audit(t.Context(), elsewhere...)
	must(t, err)
	var list []string
	for _, f := range a.Findings {
		text := string(f.Fault)
		if f.Seq != nil {
			text += fmt.Sprint(" ", *f.Seq)
		}
		if f.Evidence != nil {
			text += " proven"
			if !accepts(encode(t, f.Evidence)) {
				t.Errorf("the evidence of %q is refused: %+v", f.Text, Verify(f.Evidence))
			}
		}
		list = append(list, text)
	}
	return strings.Join(list, ", ")
}

// forge rewrites a step's prompt, and then mends the hashes and links of so many steps.
func forge(t *testing.T, lines []string, seq, mended int) []string {
	var prev common.Hash
	for i := seq; i < min(seq+mended, len(lines)); i++ {
		s, err := parseStep([]byte(lines[i]))
		must(t, err)
		if i == seq {
			s.Prompt = []byte(`"forged"`)
		} else {
			s.Prev = prev
		}
		stub := s.stub()
		s.Hash = stub.hash()
		lines[i], prev = string(s.appendLine(nil))+"\n", s.Hash
	}
	return lines
}

func TestAuditFindsWhatWasDoneToTheSteps(t *testing.T) {
	original := filled(t, 4, 4)
	record(t, writer(t, original.dir, Options{}), 8, 2)
	edit := func(at int, old, new string) func([]string) []string {
		return func(l []string) []string { return slices.Replace(l, at, at+1, strings.Replace(l[at], old, new, 1)) }
	}
	for _, c := range []struct {
		want   string
		change func([]string) []string
	}{
		{"", func(l []string) []string { return append(l, `{"seq":10,"ki`) }},
		{"edited 1 proven", edit(1, "secret", "public")},
		{"edited 2 proven", edit(2, "success", "failure")},
		{"edited 2 proven", edit(2, `"seq":2`, `"seq":3`)},
		{"edited 5 proven", edit(5, `"claim"`, `"claim":1,"claim"`)},
		{"edited 5 proven", edit(5, `"salts"`, `"note":1,"salts"`)},
		{"edited 8", edit(8, "secret", "public")},
		{"dropped 0 proven", func(l []string) []string { return l[1:] }},
		{"dropped 3 proven", func(l []string) []string { return slices.Delete(l, 3, 6) }},
		{"dropped 6 proven", func(l []string) []string { return l[:6] }},
		{"reordered 1 proven", func(l []string) []string { l[1], l[2] = l[2], l[1]; return l }},
		{"reordered 3 proven", func(l []string) []string { l[3], l[4] = l[4], l[3]; return l }},
		{"reordered 2 proven", func(l []string) []string { return slices.Insert(l, 2, l[2]) }},
		{"edited 2 proven", func(l []string) []string { return slices.Insert(l, 2, "a stray line\n") }},
		{"broken-link 5 proven", func(l []string) []string { return forge(t, l, 5, 1) }},
		{"edited 4 proven", func(l []string) []string { return forge(t, l, 5, 9) }},
	} {
		l := clone(t, original)
		rewrite(t, l, stepsFile, c.change)
		if findings(t, l) != c.want {
			t.Errorf("found %q, want %q", findings(t, l), c.want)
		}
	}

	l := clone(t, original)
	rewrite(t, l, stepsFile, edit(1, "secret", "public"))
	_, err := l.Disclose(1)
	wantError(t, err, "not as it was signed")
	if !Verify(disclose(t, l, 2)).Valid {
		t.Error("an edited step's neighbour can no longer be proven")
	}
}

func TestAuditFindsWhatWasDoneToTheBatches(t *testing.T) {
	original := filled(t, 2, 2, 2, 2)
	batches, err := original.Batches()
	must(t, err)
	resigned := func(at int, change func(*Header)) Batch {
		h := batches[at].Header
		change(&h)
		b, err := sign(h, EIP712, keyOf(1))
		must(t, err)
		return b
	}
	line := func(b Batch) string { return string(encode(t, b)) + "\n" }
	twin := resigned(1, func(h *Header) { h.Root[0]++ })
	for _, c := range []struct {
		want   string
		change func([]string) []string
	}{
		{"gap proven", func(l []string) []string { return slices.Delete(l, 1, 2) }},
		{"gap proven", func(l []string) []string { return l[1:] }},
		{"gap", func(l []string) []string { return l[:2] }},
		{"equivocation proven", func(l []string) []string { return slices.Insert(l, 2, line(twin)) }},
		{
			"overlap proven",
			func(l []string) []string { return append(l, line(resigned(3, func(h *Header) { h.Index++ }))) },
		},
		{
			"broken-link proven",
			func(l []string) []string { l[2] = line(resigned(2, func(h *Header) { h.PrevHead[0]++ })); return l },
		},
		{
			"forged, gap proven",
			func(l []string) []string { l[1] = strings.Replace(l[1], `"lastSeq":3`, `"lastSeq":2`, 1); return l },
		},
		{"unreadable, gap proven", func(l []string) []string { l[1] = "{}{\n"; return l }},
		{"reordered", func(l []string) []string { l[0], l[1] = l[1], l[0]; return l }},
	} {
		l := clone(t, original)
		rewrite(t, l, batchesFile, c.change)
		if findings(t, l) != c.want {
			t.Errorf("found %q, want %q", findings(t, l), c.want)
		}
	}

	again, err := sign(batches[1].Header, EIP191, keyOf(1))
	must(t, err)
	if findings(t, original, again) != "" || findings(t, original, twin) != "equivocation proven" {
		t.Errorf("with another's copy: %q, and %q", findings(t, original, again), findings(t, original, twin))
	}

	// Only something held elsewhere shows a tail that was cut with care.
	cut := clone(t, original)
	rewrite(t, cut, stepsFile, func(l []string) []string { return l[:6] })
	rewrite(t, cut, batchesFile, func(l []string) []string { return l[:3] })
	must(t, os.Remove(cut.path(pledgeFile)))
	if findings(t, cut) != "" || findings(t, cut, batches[3]) != "gap" {
		t.Errorf("a cut tail: %q, and %q", findings(t, cut), findings(t, cut, batches[3]))
	}
	anchored(t, original)
	must(t, os.WriteFile(cut.path(anchorsFile), read(t, original, anchorsFile), 0o600))
	if findings(t, cut) != "gap" {
		t.Errorf("a cut tail that was anchored: %q", findings(t, cut))
	}
}

func TestNobodyWithoutTheKeyCanFrameAnAgent(t *testing.T) {
	l := filled(t, 2, 2, 2)
	b, err := l.Batches()
	must(t, err)
	personal, err := sign(b[1].Header, EIP191, keyOf(1))
	must(t, err)
	h := b[1].Header
	h.Root[0]++
	forged, err := sign(h, EIP712, keyOf(2))
	must(t, err)
	strangers, err := filledBy(t, 2).Batches()
	must(t, err)
	pool := append(b, personal, forged, strangers[0])
	for _, fault := range []Fault{Equivocation, Overlap, BrokenLink, "", Edited} {
		for _, first := range pool {
			for _, second := range pool {
				if Verify(newEvidence(fault, first, second)).Valid || Verify(newEvidence(fault, first)).Valid {
					t.Errorf("batches %d and %d pass as %q", first.Index, second.Index, fault)
				}
			}
		}
	}
	honest := newEvidence(Altered, b[0])
	for s, err := range l.Steps(0) {
		if err != nil {
			t.Fatal(err)
		} else if b[0].holds(s.Seq) {
			honest.Leaves = append(honest.Leaves, s.Hash)
		}
	}
	if Verify(honest).Valid || Verify(newEvidence(Gap, b[0], b[1])).Valid {
		t.Error("an honest log passes as altered, or as having a gap")
	}
	if text := Verify(newEvidence(Gap, b[0], b[2])).Checks[1].Text; !strings.Contains(text, "blames nobody") {
		t.Errorf("anyone can make a gap, but it says %q", text)
	}
}

func filledBy(t *testing.T, key byte) *Log {
	w, err := OpenWriter(t.TempDir(), keyOf(key), Options{SealAfter: 1})
	must(t, err)
	record(t, w, 0, 1)
	must(t, w.Close())
	return w.Log()
}
