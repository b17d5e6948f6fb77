package verifier

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/flight/eas"
	"github.com/reckon/reckon/internal/testkit"
)

var reaching = Verifier{Probe: func(context.Context, string) Reach { return "reached" }}

func plain(t Text) (s string) {
	for _, run := range t {
		if run.Code {
			run.Text = "‹" + run.Text + "›"
		}
		s += run.Text
	}
	return s
}

func encode(t *testing.T, v any) []byte {
	text, err := json.Marshal(v)
	testkit.Must(t, err)
	return text
}

func sealed(t *testing.T, agent stage.Wallet, entries ...flight.Entry) *flight.Log {
	w, err := flight.OpenWriter(t.TempDir(), agent.Key(), flight.Options{})
	testkit.Must(t, err)
	_, err = w.Append(entries...)
	testkit.Must(t, err)
	_, err = w.Seal()
	testkit.Must(t, errors.Join(err, w.Close()))
	return w.Log()
}

func disclosed(t *testing.T, log *flight.Log, seq uint64, fields ...flight.Field) []byte {
	d, err := log.Disclose(seq, fields...)
	testkit.Must(t, err)
	return encode(t, d)
}

func (v Verifier) must(t *testing.T, file []byte, c *Choices) *View {
	t.Helper()
	view, err := v.Verify(t.Context(), file, c)
	testkit.Must(t, err)
	return view
}

func TestTheSummaryClaimsNoMoreThanWasChecked(t *testing.T) {
	w, node := testkit.World(t, 1337)
	agent, url := w.Wallet("agent"), w.Node.URL()
	pay := func(claimed uint64) flight.Entry {
		hash := w.Must(agent, stage.Transfer(w.Token, w.Stranger, 5))
		return flight.Entry{Clear: flight.Clear{Name: "pay", Time: w.Clock, TxHash: hash}, Claim: encode(t,
			stage.Transfer(w.Token, w.Stranger, claimed).Claim())}
	}
	claimless := pay(5)
	claimless.Claim = nil
	tooMuch := stage.Transfer(w.Token, w.Stranger, 2*stage.Holdings)
	failure := flight.Entry{
		Clear: flight.Clear{Name: "pay", Time: w.Clock, Status: flight.Failure}, Claim: encode(t, tooMuch.Claim()),
	}
	failure.TxHash = w.Send(stage.Relayer, w.Sponsored(agent, tooMuch))
	log := sealed(t, agent, pay(5), pay(50), claimless, failure)
	unanchored := disclosed(t, log, 0, flight.Claim)
	client, err := rpc.New(url, rpc.Options{})
	testkit.Must(t, err)
	notary := &eas.Notary{
		Contract: eas.Contract{Client: client, Address: w.NewNotary()}, ChainID: w.ChainID, Key: agent.Key(),
		Wait: func(context.Context) { w.Mine(node.Pending(agent.Address)...) },
	}
	_, err = log.Anchor(t.Context(), notary)
	testkit.Must(t, err)

	honest := disclosed(t, log, 0, flight.Claim)
	online := &Choices{Endpoints: []string{" " + url + " "}, EAS: notary.Address.Hex()}
	for _, c := range []struct {
		file                    []byte
		choices                 *Choices
		state                   State
		headline, words, saying string
	}{
		{
			honest, nil, Undetermined, "has not been read yet", "signed, not read yet, not compared yet",
			"checked on your device",
		},
		{honest, online, Agrees, "confirmed by the chain", "signed, anchored, confirmed", "not a well-known EAS"},
		{honest, nil, Undetermined, "has not been read yet", "signed, not read yet, not compared yet", "It sent 5 "},
		{honest, online, Agrees, "confirmed by the chain", "signed, anchored, confirmed", "It sent 0.000005 dUSD to"},
		{
			disclosed(t, log, 3, flight.Claim), online, Agrees, "the step failed", "signed, anchored, confirmed",
			"would have sent",
		},
		{unanchored, nil, Undetermined, "is not anchored", "signed, not anchored, not compared yet", "at any time"},
		{
			unanchored, online, Undetermined, "but it is not anchored", "signed, not anchored, confirmed",
			"dev, a test network",
		},
		{
			disclosed(t, log, 1, flight.Claim), online, Divergent, "contradicts it",
			"signed, anchored, contradicted", "Happened",
		},
		{
			disclosed(t, log, 2, flight.Claim), online, Agrees, "confirmed", "signed, anchored, confirmed",
			"only its status was compared",
		},
		{disclosed(t, log, 1), online, Undetermined, "cannot say", "signed, anchored, unverifiable", "stays hidden"},
		{
			honest, &Choices{Endpoints: []string{url}}, Undetermined, "could not be fully read",
			"signed, could not be read, confirmed", "under “EAS contract”",
		},
		{
			honest, &Choices{Endpoints: []string{url}, EAS: w.NewNotary().Hex()}, Divergent, "does not hold its anchor",
			"", "check 5 of 6",
		},
		{
			[]byte(strings.Replace(string(honest), `"pay"`, `"pays"`, 1)), online, Divergent, "not in the signed batch",
			"", "check 2 of 6",
		},
	} {
		s := reaching.must(t, c.file, c.choices).Summary
		var words []string
		for _, a := range s.Answers {
			words = append(words, a.Word)
		}
		all := string(encode(t, s))
		if s.State != c.state || !strings.Contains(s.Headline, c.headline) || strings.Join(words, ", ") != c.words ||
			!strings.Contains(all, c.saying) || strings.Contains(all, " --") {
			t.Errorf("want %s, %q, %q and %q in %s", c.state, c.headline, c.words, c.saying, all)
		}
	}
}

func TestAnEndpointThatCannotBeUsedIsNoVerdict(t *testing.T) {
	w, _ := testkit.World(t, 1337)
	proxy := testkit.NewProxy(t, w.Node.URL())
	step := flight.Entry{Clear: flight.Clear{Name: "pay", ChainID: 31337, TxHash: [32]byte{1}}}
	file := disclosed(t, sealed(t, stage.NewWallet("agent"), step), 0)
	offline := reaching.must(t, file, nil)
	for _, c := range []struct {
		reach        Reach
		url, problem string
	}{
		{Dead, proxy.URL, "Nothing answers"}, {Refused, proxy.URL, "CORS"}, {Insecure, proxy.URL, "https://"},
		{"", " ", "Give the URL"}, {"", "ws://127.0.0.1", "WebSocket"},
		{"", proxy.URL, "serves dev, and this proof needs anvil"},
	} {
		view := Verifier{Probe: func(context.Context, string) Reach { return c.reach }}.must(t, file,
			&Choices{Endpoints: []string{c.url}})
		if problem := plain(view.Form.Endpoints[0].Problem); !strings.Contains(problem, c.problem) ||
			!reflect.DeepEqual(view.Summary, offline.Summary) {
			t.Errorf("want %q, and get %q under %q", c.problem, problem, view.Headline)
		}
	}
	form := reaching.must(t, file,
		&Choices{Endpoints: []string{proxy.URL}, EAS: "0x42", Wallet: "0x" + strings.Repeat("0", 40)}).Form
	if form.EASProblem == nil || form.WalletProblem == nil {
		t.Errorf("bad addresses are taken: %+v", form)
	}
	if counts := proxy.Counts(); !reflect.DeepEqual(counts, map[string]int{"eth_chainId": 1}) {
		t.Errorf("the endpoint was asked %v", counts)
	}
}

func TestEvidenceSaysWhetherItBlamesTheSigner(t *testing.T) {
	batch := func(name string) flight.Batch {
		batches, err := sealed(t, stage.NewWallet("agent"), flight.Entry{Clear: flight.Clear{Name: name}}).Batches()
		testkit.Must(t, err)
		return batches[0]
	}
	for state, e := range map[State]flight.Evidence{
		Divergent:    {Fault: flight.Equivocation, Batches: []flight.Batch{batch("a"), batch("b")}},
		Undetermined: {Fault: flight.Altered, Batches: []flight.Batch{batch("a")}, Leaves: []common.Hash{{1}}},
	} {
		e.Format, e.Version = "reckon-flight-evidence", flight.Version
		if view := reaching.must(t, encode(t, e), nil); !view.Valid || view.State != state || view.Form != nil {
			t.Errorf("%s is %s: %s", e.Fault, view.State, view.Headline)
		}
	}
}

func TestEncodings(t *testing.T) {
	file := disclosed(t, sealed(t, stage.NewWallet("agent"), flight.Entry{Clear: flight.Clear{Name: "café 😀"}}), 0)
	want := reaching.must(t, file, nil)
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(file)
		testkit.Must(t, err)
		if !reflect.DeepEqual(reaching.must(t, wide, nil), want) {
			t.Errorf("UTF-16 that starts %x reads differently", wide[:2])
		}
	}
	if _, err := reaching.Verify(t.Context(), []byte("\xff\xfe\x00"), nil); !errors.Is(err, flight.ErrNotAProof) {
		t.Errorf("half a character gives %v", err)
	}
}

func TestFieldsAreShownAsRecorded(t *testing.T) {
	log := sealed(t, stage.NewWallet("agent"), flight.Entry{
		Clear: flight.Clear{Name: "a"}, Prompt: encode(t, strings.Repeat("é", maxShown+1)),
		Args: []byte(`{"z":1e400,"a":12345678901234567890123}`),
	})
	fields := map[flight.Field]Field{}
	for _, f := range reaching.must(t, disclosed(t, log, 0, flight.Prompt, flight.Args, flight.Result), nil).Fields {
		fields[f.Name] = f
	}
	if f := fields[flight.Prompt]; plain(f.Text) != strings.Repeat("é", maxShown)+"…" ||
		!strings.Contains(f.Note, "20,000 of 20,001") {
		t.Errorf("a long text has %d bytes, and the note %q", len(plain(f.Text)), f.Note)
	}
	if got := plain(fields[flight.Args].Text); got != "{\n  \"z\": 1e400,\n  \"a\": 12345678901234567890123\n}" {
		t.Errorf("the args are %s", got)
	}
	absent, hidden := fields[flight.Result], fields[flight.Claim]
	if absent.Sealed || !strings.Contains(absent.Note, "had none") || !hidden.Sealed {
		t.Errorf("an absent field is %+v, and a sealed one %+v", absent, hidden)
	}
}

func TestNoCharacterHides(t *testing.T) {
	for given, want := range map[string]string{
		"שלום é 😀 \ufffd <b>":       "שלום é 😀 \ufffd <b>",
		"a\u202eb\u2066\x00\u0085":  "a‹U+202E›b‹U+2066›‹U+0000›‹U+0085›",
		"\u200b\u3164\U000e0041x":   "‹U+200B›‹U+3164›‹U+E0041›x",
		"x\ufe0f\u2028":             "x‹U+FE0F›‹U+2028›",
		"e\u0301\u0301\u0301\u0301": "e\u0301\u0301‹U+0301›‹U+0301›",
		"a\r\n\tb":                  "a‹U+000D›\n\tb",
	} {
		if got := plain(block(given)); got != want {
			t.Errorf("%+q is shown as %+q, want %+q", given, got, want)
		}
	}
	if got := plain(line("a\nb")); got != "a‹U+000A›b" {
		t.Errorf("a line is shown as %q", got)
	}
}
