package flight

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// asServer, and a bank's URL, make the test binary an MCP server on its standard streams.
const asServer = "--as-mcp-server"

func init() {
	if len(os.Args) == 3 && os.Args[1] == asServer {
		_ = walletServer(os.Args[2]).Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
		os.Exit(0)
	}
}

type toolArgs struct {
	Text string `json:"text"`
}

// walletServer is made with the official SDK. Its transfers are made by a bank, which has the chain.
func walletServer(bank string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "wallet"}, nil)
	add := func(name string, run func(text string) (string, error)) {
		mcp.AddTool(server, &mcp.Tool{Name: name},
			func(_ context.Context, _ *mcp.CallToolRequest, in toolArgs) (*mcp.CallToolResult, any, error) {
				text, err := run(in.Text)
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
			})
	}
	for _, name := range []string{"echo", "get_latest_transaction"} {
		add(name, func(text string) (string, error) { return text, nil })
	}
	add("transfer", func(how string) (string, error) {
		response, err := http.Get(bank + "/" + how)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		hash, err := io.ReadAll(response.Body)
		if how == "timeout" {
			err = fmt.Errorf("timed out waiting for transaction %s", hash)
		}
		return "Transferred.\nTransaction hash: " + string(hash), err
	})
	return server
}

var mcpTransports = []string{"stdio", "http", "http-json", "http-stateless", "sse"}

// connect joins the SDK's client to a wallet server, through the operator's proxy if there is one.
// hangUp waits for the proxy to end.
func connect(t testing.TB, o *harness.Operator, transport, bank string) (session *mcp.ClientSession, hangUp func()) {
	var link mcp.Transport
	stop := func() {}
	if transport == "stdio" {
		self, err := os.Executable()
		testkit.Must(t, err)
		cmd := exec.Command(self, asServer, bank)
		if o != nil {
			cmd = o.Command(append([]string{"flight", "proxy", "--chain", "dev", "--"}, cmd.Args...)...)
		}
		link = &mcp.CommandTransport{Command: cmd}
	} else {
		server := walletServer(bank)
		same := func(*http.Request) *mcp.Server { return server }
		var handler http.Handler = mcp.NewStreamableHTTPHandler(same, &mcp.StreamableHTTPOptions{
			JSONResponse: transport == "http-json", Stateless: transport == "http-stateless",
		})
		if transport == "sse" {
			handler = mcp.NewSSEHandler(same, nil)
		}
		upstream := httptest.NewServer(handler)
		t.Cleanup(upstream.Close)
		url := upstream.URL + "/mcp"
		if o != nil {
			o.Exits(0, "flight", "record") // the notice of a new log would break up a benchmark's lines
			cmd := o.Command("flight", "proxy", "--chain", "dev", "--http", url)
			url = testkit.Serve(t, cmd, "http://")
			stop = func() { testkit.Must(t, errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())) }
		}
		link = &mcp.StreamableClientTransport{Endpoint: url}
		if transport == "sse" {
			link = &mcp.SSEClientTransport{Endpoint: url}
		}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), link, nil)
	testkit.Must(t, err)
	return session, func() {
		testkit.Must(t, session.Close())
		stop()
	}
}

func useTool(t testing.TB, session *mcp.ClientSession, tool, text string) string {
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: toolArgs{text}})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func loggedSteps(o harness.Operator) (steps []flight.Step) {
	log, err := flight.Open(filepath.Join(o.Home, "log"))
	testkit.Must(o.T, err)
	for s, err := range log.Steps(0) {
		testkit.Must(o.T, err)
		steps = append(steps, s)
	}
	return steps
}

func TestProxyWithTheOfficialSDK(t *testing.T) {
	t.Parallel()
	for _, transport := range mcpTransports {
		t.Run(transport, func(t *testing.T) {
			w, _ := testkit.World(t, 1337)
			agent := w.Wallet("agent")
			o := harness.Recorder(t, agent)
			bank := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
				if steps := loggedSteps(o); steps[len(steps)-1].Status != flight.Pending {
					t.Error("the server has a call that is not in the log")
				}
				amount := map[string]uint64{"/honest": 5, "/timeout": 6, "/reverts": 2 * stage.Holdings}[r.URL.Path]
				fmt.Fprint(out, w.Send(agent, stage.Transfer(w.Token, w.Stranger, amount)))
			}))
			defer bank.Close()
			strangers := w.Send(w.Wallet("stranger"), stage.Transfer(w.Token, w.Stranger, 2*stage.Holdings))

			session, hangUp := connect(t, &o, transport, bank.URL)
			if listed, err := session.ListTools(t.Context(), nil); err != nil || len(listed.Tools) != 3 {
				t.Fatalf("the tools are %+v: %v", listed, err)
			}
			harness.WantText(t, useTool(t, session, "transfer", "honest"), "Transaction hash: 0x")
			harness.WantText(t,
				useTool(t, session, "get_latest_transaction", "Transaction hash: "+strangers.Hex()), strangers.Hex())
			harness.WantText(t, useTool(t, session, "no_such_tool", ""), "unknown tool")
			var calls sync.WaitGroup
			for i := range 8 {
				calls.Go(func() {
					harness.WantText(t, useTool(t, session, "echo", fmt.Sprint("n", i)), fmt.Sprint("n", i))
				})
			}
			calls.Wait()
			r := o.Check("log", w.Node.URL())
			r.Want(t, "step-1", "confirmed")
			if r.Code != 0 || r.Summary.Total != 1 {
				t.Errorf("ordinary calls give exit code %d: %+v", r.Code, r.Executions)
			}
			useTool(t, session, "transfer", "reverts")
			harness.WantText(t, useTool(t, session, "transfer", "timeout"), "timed out")
			hangUp()

			o.Check("log", w.Node.URL()).Want(t, "step-1", "confirmed", "step-23", "false-positive",
				"step-25", "false-negative")
			steps := loggedSteps(o)
			for _, s := range steps {
				if s.Name != "echo" || s.Status == flight.Pending {
					continue
				}
				var note struct{ Call int }
				var args toolArgs
				testkit.Must(t, errors.Join(json.Unmarshal(s.Prompt, &note), json.Unmarshal(s.Args, &args)))
				if !bytes.Equal(steps[note.Call].Args, s.Args) || !bytes.Contains(s.Result, []byte(`"`+args.Text+`"`)) {
					t.Errorf("step %d pairs %s with %s", s.Seq, steps[note.Call].Args, s.Result)
				}
			}
			proof, _, _ := o.Run("flight", "disclose", "1", "args", "result")
			harness.WantText(t,
				harness.NewOperator(t).Piping(proof).Exits(0, "flight", "verify", "-", "--rpc", w.Node.URL()), "honest")
		})
	}
}

const rawCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"pay"}}` + "\n"

func TestProxyIsItsServerToTheClient(t *testing.T) {
	t.Parallel()
	o := harness.Recorder(t, stage.NewWallet("agent")).With("RECKON_ANCHOR_KEY=k", "RECKON_FLIGHT_PASSWORD=p",
		"RECKON_FLIGHT_PASSWORD_FILE=f", "WALLET_KEY=kept")
	stdout, stderr, code := o.Piping(rawCall).Run("flight", "proxy", "/bin/sh", "-c",
		"read call; env; printf 'no end'; echo dying >&2; exit 7")
	harness.WantText(t, stdout, "WALLET_KEY=kept")
	if code != 7 || !strings.HasSuffix(stdout, "no end") || !strings.HasSuffix(stderr, "dying\n") {
		t.Errorf("exit %d: %s%s", code, stdout, stderr)
	}
	for _, name := range []string{"FLIGHT_KEY", "ANCHOR_KEY", "PASSWORD"} {
		if strings.Contains(stdout, name) {
			t.Errorf("the server inherits %s", name)
		}
	}
	harness.WantText(t, string(loggedSteps(o)[1].Prompt), "unanswered")

	// The second leaves a child that holds its output open.
	for script, want := range map[string]int{
		"trap 'exit 9' TERM; echo up; read line": 9, "exec 3<&0; cat <&3 & echo up; wait": 128 + int(syscall.SIGTERM),
	} {
		cmd := o.Command("flight", "proxy", "--", "/bin/sh", "-c", script)
		_, inErr := cmd.StdinPipe()
		out, outErr := cmd.StdoutPipe()
		testkit.Must(t, errors.Join(inErr, outErr, cmd.Start()))
		_, err := bufio.NewReader(out).ReadString('\n')
		testkit.Must(t, errors.Join(err, cmd.Process.Signal(syscall.SIGTERM)))
		err = cmd.Wait()
		if cmd.ProcessState.ExitCode() != want {
			t.Errorf("%s ends with %v, want %d", script, err, want)
		}
	}
}

func TestProxyOnAFullDisk(t *testing.T) {
	t.Parallel()
	call := strings.Replace(rawCall, `"pay"`, `"pay","arguments":"`+strings.Repeat("x", 20_000)+`"`, 1)
	cmd := harness.Recorder(t, stage.NewWallet("agent")).Piping(call).Command("flight", "proxy", "--", "/bin/cat")
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 8; exec "$@"`, "sh"}, cmd.Args...)
	out, err := cmd.CombinedOutput()
	harness.WantText(t, string(out), `"id":1,"error"`, "reckon: the recorder failed", "file too large")
	if cmd.ProcessState.ExitCode() != 2 || bytes.Contains(out, []byte("xxx")) {
		t.Errorf("it ends with %v: %.500s", err, out)
	}
}

func TestProxyUsage(t *testing.T) {
	t.Parallel()
	o := harness.Recorder(t, stage.NewWallet("agent"))
	for args, want := range map[string]string{
		"": "name one server", "--http http://localhost -- /bin/cat": "name one server",
		"--listen :1 -- /bin/cat": "goes with --http",
		"-- ./missing":            "cannot start the server", "--http localhost/secret": "whole URL",
		"--http http://localhost/secret%zz":                 "whole URL",
		"--http http://localhost/secret --listen localhost": "a host and a port",
		"--reads [ -- /bin/cat":                             "not a pattern",
	} {
		out := o.Exits(2, strings.Fields("flight proxy "+args)...)
		if !strings.Contains(out, want) || strings.Contains(out, "secret") {
			t.Errorf("%s: %s", args, out)
		}
	}
}

func TestProxyTakesAPortAlone(t *testing.T) {
	t.Parallel()
	cmd := harness.Recorder(t, stage.NewWallet("agent")).Command("flight", "proxy", "--http",
		"http://localhost", "--listen", "0")
	harness.WantText(t, testkit.Serve(t, cmd, "http://"), "http://127.0.0.1:")
}

// BenchmarkProxy times the SDK's calls, one at a time: with no proxy, with a log in memory,
// where a sync does nothing, and with one on disk.
func BenchmarkProxy(b *testing.B) {
	for _, transport := range mcpTransports[:2] {
		var direct time.Duration
		for _, log := range []string{"direct", "tmpfs", "disk"} {
			b.Run(transport+"/"+log, func(b *testing.B) {
				o := new(harness.Recorder(b, stage.NewWallet("agent")))
				switch log {
				case "direct":
					o = nil
				case "tmpfs":
					dir, err := os.MkdirTemp("/dev/shm", "reckon-")
					if err != nil {
						b.Skip(err)
					}
					defer os.RemoveAll(dir)
					o = new(o.With("RECKON_FLIGHT_DIR=" + dir))
				}
				session, hangUp := connect(b, o, transport, "")
				defer hangUp()
				text := strings.Repeat("x", 200)
				var times []time.Duration
				for b.Loop() {
					began := time.Now()
					if got := useTool(b, session, "echo", text); got != text {
						b.Fatal(got)
					}
					times = append(times, time.Since(began))
				}
				slices.Sort(times)
				median := times[len(times)/2]
				b.ReportMetric(float64(median.Microseconds()), "p50-µs")
				b.ReportMetric(float64(times[len(times)*99/100].Microseconds()), "p99-µs")
				if o == nil {
					direct = median
				} else if direct > 0 {
					b.ReportMetric(float64((median - direct).Microseconds()), "added-µs")
				}
			})
		}
	}
}
