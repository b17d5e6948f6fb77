package flight

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/testkit"
)

var epochStart = time.Unix(0, 0).UTC()

func TestValuesKeepTheirBytes(t *testing.T) {
	w := writer(t, t.TempDir(), Options{})
	for seq, c := range []struct{ given, text, json string }{
		{given: `"line\nbreak \u00e9 <&>"`, text: "line\nbreak é <&>"},
		{
			given: "{ \"z\" : 123456789012345678901234567890.50,\n\"a\":\"\\u00e9\", \"a\": 1e2 }",
			json:  `{"z":123456789012345678901234567890.50,"a":"\u00e9","a":1e2}`,
		},
		{given: `"cut \ud83d"`, json: `"cut \ud83d"`},
		{given: `false`, json: `false`}, {given: `null`},
	} {
		_, err := w.Append(Entry{Clear: Clear{Name: "\x1b\"é"}, Result: []byte(c.given)})
		must(t, err)
		_, err = w.Seal()
		must(t, err)
		d := disclose(t, w.Log(), uint64(seq), Result)
		text := func(s *string) string {
			return *append(slices.DeleteFunc([]*string{s}, func(s *string) bool { return s == nil }), new(""))[0]
		}
		if o := d.Opened[Result]; text(o.Text) != c.text || text(o.JSON) != c.json || !accepts(encode(t, d)) {
			t.Errorf("%s is disclosed as %s", c.given, encode(t, o))
		}
	}
	wantClean(t, w.Log(), 5)
}

func TestParseEntry(t *testing.T) {
	e, err := ParseEntry([]byte("\ufeff" + `{"name":"pay","time":"2026-12-01T10:30:00.1239+01:00","chainId":"0x14a34","txHash":"0x` + strings.Repeat("AB", 32) + `","status":null}` + "\r\n"))
	must(t, err)
	if e.Kind != Transaction || e.Status != Success || e.ChainID != 84532 ||
		e.Time.Format(time.RFC3339Nano) != "2026-12-01T09:30:00.123Z" || e.TxHash[31] != 0xab {
		t.Errorf("read as %+v", e)
	}
	for line, want := range map[string]string{
		`[]`: "not a JSON object", `{"name":"a"`: "not valid JSON", `{"name":"a"} {}`: "not valid JSON",
		`{}`: `"name" is missing`, `{"name":7}`: "give a string",
		`{"name":"a","name":"b"}`: "given twice", `{"name":"a","promt":1}`: `no field "promt"`,
		`{"name":"a","status":"done"}`: `"status" is "done"`,
		`{"name":"a","kind":"x"}`:      `"kind" is "x"`, `{"name":"a","time":"noon"}`: "with its zone",
		`{"name":"a","time":"1969-01-01T00:00:00Z"}`: "from 1970",
		`{"name":"a","txHash":"0x12"}`:               "64 hex digits", `{"name":"a","chainId":1.5}`: "chain's number",
		`{"name":"a","chainId":9007199254740992}`: "too large",
		"{\"name\":\"a\",\"args\":\"\xff\"}":      "UTF-8", `{"name":"\ud83d"}`: "valid Unicode",
		`{"name":"a","args":` + strings.Repeat("[", 1001) + strings.Repeat("]", 1001) + `}`: "nested more than",
		`{"name":"a","args":"` + strings.Repeat("x", MaxEntry) + `"}`:                       "larger than 16 MiB",
	} {
		_, err := ParseEntry([]byte(line))
		wantError(t, err, want)
	}
}

// FuzzEntry requires that whatever is acknowledged reads back with the same hash.
func FuzzEntry(f *testing.F) {
	f.Add([]byte(`{"name":"a\u0000","kind":"model","time":"2026-12-01T09:30:00.5+02:00","chainId":"5","prompt":"\ud83d","args":{"a":[1, 2],"a":null},"claim":"x"}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		_, _ = parseStep(line) // it must not panic either
		e, err := ParseEntry(line)
		if err != nil {
			return
		}
		s, err := e.draft(epochStart)
		must(t, err)
		stub := s.stub()
		s.Hash = stub.hash()
		stored := s.appendLine(nil)
		if back, err := parseStep(stored); err != nil || !back.intact() || bytes.ContainsAny(stored, "\n\x00") {
			t.Errorf("%s does not read back: %v", stored, err)
		}
	})
}

func TestConcurrentAppendsAndSealingByCount(t *testing.T) {
	w := writer(t, t.TempDir(), Options{SealAfter: 7})
	var wg sync.WaitGroup
	for n := range 100 {
		wg.Go(func() {
			seq, err := w.Append(entry(n))
			if s, readErr := w.Log().Step(seq); err != nil || readErr != nil || s.Name != entry(n).Name {
				t.Errorf("seq %d holds %q: %v", seq, s.Name, errors.Join(err, readErr))
			}
			if a, err := w.Log().Audit(t.Context()); err != nil || len(a.Findings) > 0 {
				t.Errorf("an audit beside the writer gives %+v, %v", a, err)
			}
		})
	}
	wg.Wait()
	must(t, w.Close())
	batches, err := w.Log().Batches()
	must(t, err)
	if len(batches) != 14 || batches[13].LastSeq != 97 {
		t.Errorf("%d batches", len(batches))
	}
	if _, err := w.Log().Disclose(98); !errors.Is(err, ErrUnsealed) {
		t.Errorf("an unsealed step gives %v", err)
	}
	_, err = w.Append(entry(0))
	wantError(t, err, "closed")
}

func TestAStepGoesOnWaitingBetweenRuns(t *testing.T) {
	dir := t.TempDir()
	for seq, wantSealed := range []bool{false, false, true} {
		if wantSealed {
			must(t, os.Chtimes(filepath.Join(dir, batchesFile), time.Time{}, time.Now().Add(-2*time.Hour)))
		}
		w := writer(t, dir, Options{SealEvery: time.Hour})
		_, err := w.Append(Entry{Clear: Clear{Name: "once", Time: time.Now().Add(-3 * time.Hour)}})
		must(t, errors.Join(err, w.Close()))
		if _, err := w.Log().Disclose(0); (err == nil) != wantSealed {
			t.Errorf("after run %d, disclosing gives %v", seq, err)
		}
	}
}

func TestSealingByTimeAndOnRequest(t *testing.T) {
	timed := writer(t, t.TempDir(), Options{SealEvery: time.Millisecond, Scheme: EIP191})
	record(t, timed, 0, 2)
	testkit.Eventually(t, "the steps are sealed", func() bool {
		d, err := timed.Log().Disclose(1)
		return err == nil && d.Batch.Scheme == EIP191 && Verify(d).Valid
	})

	w := writer(t, t.TempDir(), Options{})
	record(t, w, 0, 3)
	if _, err := OpenWriter(w.Log().dir, keyOf(1), Options{}); !errors.Is(err, ErrLocked) {
		t.Errorf("a second writer gets %v", err)
	}
	sealed, err := w.Log().AskToSeal(t.Context())
	must(t, err)
	if len(sealed) != 1 || sealed[0].LastSeq != 2 {
		t.Errorf("sealed %+v", sealed)
	}
	record(t, w, 3, 1)
	must(t, w.Close())
	if _, err := w.Log().AskToSeal(t.Context()); !errors.Is(err, ErrNoRecorder) {
		t.Errorf("with no writer: %v", err)
	}
}

func TestFilesAreTheOwnersAlone(t *testing.T) {
	l := filled(t, 2)
	anchored(t, l)
	must(t, l.NoteRelease(disclose(t, l, 0), epochStart))
	must(t, filepath.Walk(l.dir, func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		return err
	}))
}

func read(t testing.TB, l *Log, name string) []byte {
	text, err := os.ReadFile(l.path(name))
	must(t, err)
	return text
}

func TestATornWriteLosesNoAcknowledgedStep(t *testing.T) {
	w := writer(t, t.TempDir(), Options{})
	record(t, w, 0, 3)
	_, err := w.Seal()
	must(t, err)
	record(t, w, 3, 1)
	acknowledged := len(read(t, w.Log(), stepsFile))
	record(t, w, 4, 2)
	must(t, w.Close())
	whole := read(t, w.Log(), stepsFile)
	secondStarts := acknowledged + bytes.IndexByte(whole[acknowledged:], '\n') + 1

	holed := slices.Clone(whole)
	clear(holed[acknowledged+40 : acknowledged+90])
	for _, c := range []struct {
		text []byte
		kept int
	}{
		{whole[:acknowledged+1], 4}, {whole[:secondStarts-2], 4}, {whole[:secondStarts-1], 5},
		{whole[:secondStarts+200], 5}, {whole[:len(whole)-1], 6},
		{holed, 4}, {append(whole[:acknowledged:acknowledged], make([]byte, 4096)...), 4},
	} {
		l := clone(t, w.Log())
		must(t, os.WriteFile(l.path(stepsFile), c.text, 0o600))
		again := writer(t, l.dir, Options{})
		record(t, again, c.kept, 1)
		wantClean(t, l, uint64(c.kept+1))
		aside, _ := os.ReadFile(l.path(stepsFile + ".torn"))
		if kept := bytes.SplitAfter(read(t, l, stepsFile),
			[]byte("\n"))[:c.kept]; !bytes.HasPrefix(append(bytes.Join(kept, nil), aside...), c.text) {
			t.Errorf("of %d bytes, some are neither kept nor set aside", len(c.text))
		}
	}
}

func TestACrashWhileSealingNeverSignsAnIndexTwice(t *testing.T) {
	w := writer(t, t.TempDir(), Options{Scheme: EIP191})
	record(t, w, 0, 2)
	signed, err := w.Seal()
	must(t, err)
	record(t, w, 2, 3)
	must(t, w.Close())
	// The signature may have been seen, wherever the power failed.
	line := read(t, w.Log(), batchesFile)
	for _, kept := range []int{0, 1, len(line) / 2, len(line) - 2, len(line) - 1, len(line)} {
		l := clone(t, w.Log())
		must(t, os.WriteFile(l.path(batchesFile), line[:kept], 0o600))
		wantClean(t, l, 5)
		next, err := writer(t, l.dir, Options{}).Seal()
		must(t, err)
		if a, err := l.Audit(t.Context(), signed...); err != nil || len(a.Findings) > 0 || len(next) != 1 ||
			next[0].Index != 1 || !bytes.HasPrefix(read(t, l, batchesFile), line) {
			t.Errorf("with %d bytes kept, it signs %+v, and the audit gives %+v, %v", kept, next, a, err)
		}
	}
}

func TestAWriterRefusesADamagedTailUntouched(t *testing.T) {
	w := writer(t, t.TempDir(), Options{})
	record(t, w, 0, 3)
	_, err := w.Seal()
	must(t, err)
	record(t, w, 3, 2)
	must(t, w.Close())
	for want, change := range map[string]func([]string) []string{
		"step 3 is missing or altered": func(l []string) []string {
			return slices.Replace(l, 3, 4, strings.Replace(l[3], "secret", "public", 1))
		},
		"step 2, which is signed": func(l []string) []string { return []string{l[0], l[1], l[2][:100]} },
	} {
		l := clone(t, w.Log())
		rewrite(t, l, stepsFile, change)
		before := read(t, l, stepsFile)
		_, err := OpenWriter(l.dir, keyOf(1), Options{})
		wantError(t, err, want)
		if !errors.Is(err, ErrDamaged) || !bytes.Equal(before, read(t, l, stepsFile)) {
			t.Errorf("%s: the file was changed, or the error is %v", want, err)
		}
	}
}

func TestOneKeyKeepsOneLog(t *testing.T) {
	options, dir := Options{Keys: t.TempDir()}, filepath.Join(t.TempDir(), "log")
	w := writer(t, dir, options)
	record(t, w, 0, 2)
	backup := clone(t, w.Log())
	_, err := w.Seal()
	must(t, err)
	must(t, w.Close())
	refused := func(dir, want string) {
		t.Helper()
		_, err := OpenWriter(dir, keyOf(1), options)
		wantError(t, err, want)
	}
	second := filepath.Join(t.TempDir(), "second")
	refused(second, "one key keeps one log")
	refused(clone(t, w.Log()).dir, "one key keeps one log")
	if _, err := os.Stat(second); err == nil {
		t.Error("the refused log was created")
	}
	_, err = OpenWriter(dir, keyOf(2), options)
	wantError(t, err, "one log has one key")

	moved := dir + "-moved"
	must(t, os.Rename(dir, moved))
	refused(dir, "Restore it")
	w = writer(t, moved, options)
	record(t, w, 2, 1)
	_, err = w.Seal()
	must(t, err)
	must(t, w.Close())
	must(t, os.RemoveAll(moved))
	refused(backup.dir, "old or cut copy")
}

func TestANewerLogIsRefused(t *testing.T) {
	l := filled(t, 1)
	rewrite(t, l, identityFile, func(lines []string) []string {
		return []string{strings.Replace(lines[0], `"version":1`, `"version":2`, 1)}
	})
	_, err := OpenWriter(l.dir, keyOf(1), Options{})
	wantError(t, err, "has format 2")
}

func TestALongLogIsSearchedAndResumed(t *testing.T) {
	w := writer(t, t.TempDir(), Options{SealAfter: 3})
	record(t, w, 0, 700)
	_, err := w.Append(Entry{Clear: Clear{Name: "large"}, Prompt: fmt.Appendf(nil, "%q", strings.Repeat("x", 300_000))})
	must(t, err)
	record(t, w, 701, 300)
	must(t, w.Close())
	record(t, writer(t, w.Log().dir, Options{}), 1001, 1)
	for _, seq := range []uint64{0, 1, 350, 699, 700, 701, 998} {
		if d := disclose(t, w.Log(), seq, Prompt); d.Step.Seq != seq || !Verify(d).Valid {
			t.Errorf("step %d is not proven", seq)
		}
	}
}

func TestAnchoringTakesOnlyWhatTheChainLacks(t *testing.T) {
	l := filled(t, 1, 1)
	chain := anchored(t, l)
	w := writer(t, l.dir, Options{})
	record(t, w, 2, 1)
	_, err := w.Seal()
	must(t, err)
	anchor := func(want string) {
		t.Helper()
		made, err := l.Anchor(t.Context(), chain)
		got := ""
		for _, a := range made {
			got += fmt.Sprint(a.FirstBatch, "+", a.Size)
		}
		must(t, err)
		if got != want {
			t.Errorf("anchored %q, want %q", got, want)
		}
	}
	anchor("2+1")
	anchor("")
	clear(chain.held) // as a reorg would
	anchor("0+3")
	if r := (Verifier{Anchors: chain}).Verify(t.Context(), disclose(t, l, 0)); r.Witness == nil {
		t.Errorf("the disclosure does not use the new anchor: %+v", r)
	}
	wantClean(t, l, 3)
}
