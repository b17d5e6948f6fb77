package check

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// TestScripts runs the stories in testdata on one chain, where $AGENT paid $PAYEE
// 2.5 of $TOKEN in $PAID, and $REVERTED reverted.
func TestScripts(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	agent, payee := w.Wallet("agent"), stage.NewWallet("payee").Address
	hostile := w.NewToken("\x1b]0;owned\a", false)
	w.Must(stage.Deployer, stage.To(hostile, "mint(address,uint256)", stage.Deployer.Address, 9))
	vars := map[string]string{
		"RPC": w.Node.URL(), "DEAD": harness.ClosedPort(t), "AGENT": agent.Address.Hex(), "PAYEE": payee.Hex(),
		"TOKEN":    w.Token.Hex(),
		"PAID":     w.Must(agent, stage.Transfer(w.Token, payee, 2_500_000)).Hex(),
		"REVERTED": w.Send(agent, stage.Transfer(w.Token, payee, 2*stage.Holdings)).Hex(),
		"HOSTILE":  w.Must(stage.Deployer, stage.Transfer(hostile, payee, 9)).Hex(), "HOSTILE_TOKEN": hostile.Hex(),
	}
	program := harness.Binary(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			for name, value := range vars {
				env.Setenv(name, value)
			}
			// The files of a script may use the variables.
			files, err := filepath.Glob(filepath.Join(env.WorkDir, "*.*"))
			for _, path := range files {
				if text, readErr := os.ReadFile(path); readErr == nil {
					err = errors.Join(err, os.WriteFile(path, []byte(os.Expand(string(text), env.Getenv)), 0o600))
				}
			}
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARG... runs reckon.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if err := ts.Exec(program, args[1:]...); err != nil {
					exit, ok := errors.AsType[*exec.ExitError](err)
					if !ok {
						ts.Fatalf("%v", err)
					}
					code = exit.ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit %d, want %s", code, args[0])
				}
			},
		},
	})
}
