//go:build interop

package flight

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// A visitor has the verifier page in Chromium, through interop/browser.mjs.
type visitor struct {
	t       *testing.T
	actions io.Writer
	answers *json.Decoder
}

func newVisitor(t *testing.T) visitor {
	cmd := exec.Command("node", harness.Path("interop", "browser.mjs"))
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	testkit.Must(t, err)
	out, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() {
		in.Close()
		testkit.Must(t, cmd.Wait())
	})
	return visitor{t, in, json.NewDecoder(out)}
}

func (v visitor) get(result any, action ...any) {
	v.t.Helper()
	answer := struct {
		Result any
		Error  string
	}{Result: result}
	testkit.Must(v.t, json.NewEncoder(v.actions).Encode(action))
	testkit.Must(v.t, v.answers.Decode(&answer))
	if answer.Error != "" {
		v.t.Fatalf("%v: %s", action, answer.Error)
	}
}

func (v visitor) do(action ...any) {
	v.t.Helper()
	v.get(nil, action...)
}

// A pageScreen is what a visitor sees. Markup counts the elements in opened values that are not the page's own.
type pageScreen struct {
	Headline, State, Text, Outcomes, Problems, Codes, Announced string

	Typed     []string
	Markup    int
	Overflows bool

	HeadlineInView bool
}

// sees waits for the page, which must then have this in its headline and these outcomes.
// With RECKON_SCREENSHOTS set to a folder, it leaves a picture there.
func (v visitor) sees(headline, outcomes string) (s pageScreen) {
	v.t.Helper()
	v.get(&s, "read")
	if !strings.Contains(s.Headline, headline) || s.Outcomes != outcomes || s.Overflows {
		v.t.Fatalf("want %q and %q, and see %+v", headline, outcomes, s)
	}
	if dir := os.Getenv("RECKON_SCREENSHOTS"); dir != "" {
		v.do("screenshot",
			filepath.Join(dir, fmt.Sprintf("%02d-%s.png", pageScreenshots.Add(1), filepath.Base(v.t.Name()))))
	}
	return s
}

var pageScreenshots atomic.Int32

// asks fills in fields, given as label, value, label, value, and submits them from the keyboard.
func (v visitor) asks(pairs ...string) {
	v.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		v.do("fill", pair[0], pair[1])
	}
	v.do("press", "Enter")
}

// requestedOnly requires that each of these has been requested since the last call, and nothing else.
func (v visitor) requestedOnly(want ...string) {
	v.t.Helper()
	var got []string
	v.get(&got, "requests")
	for i := range got {
		got[i] = strings.TrimSuffix(got[i], "/")
	}
	slices.Sort(got)
	got = slices.Compact(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		v.t.Errorf("the page requested %q, want %q", got, want)
	}
}

// agreesWithCommand requires the saved result to be the command's, byte for byte.
func (v visitor) agreesWithCommand(proof string, flags ...string) {
	v.t.Helper()
	var saved string
	v.get(&saved, "save")
	printed, stderr, _ := harness.NewOperator(v.t).Run(append([]string{
		"flight", "verify", proof, "--json",
	}, flags...)...)
	if saved != printed {
		v.t.Errorf("the page saves\n%s\nand the command prints\n%s%s", saved, printed, stderr)
	}
}

// openToPages fronts an endpoint, and lets any page read it.
// before may hold a request up, or answer it and return true.
func openToPages(t *testing.T, endpoint string, before func(http.ResponseWriter, *http.Request) bool) string {
	target, err := url.Parse(endpoint)
	testkit.Must(t, err)
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL, r.Out.Host = target, target.Host },
	}
	proxy.ModifyResponse = func(r *http.Response) error {
		r.Header.Del("Access-Control-Allow-Origin")
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Allow-Headers", "content-type, authorization")
		// The server closes a body that is still being passed on once the reply starts, which would
		// cut that reply short.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if r.Method != http.MethodOptions && (before == nil || !before(w, r)) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}
