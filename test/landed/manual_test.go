package landed

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func readFile(t *testing.T, elem ...string) string {
	text, err := os.ReadFile(filepath.Join(testkit.Root(), filepath.Join(elem...)))
	testkit.Must(t, err)
	return string(text)
}

// sample is the manual's first program in a language.
func sample(t *testing.T, language string) string {
	_, rest, found := strings.Cut(readFile(t, "docs", "retry.md"), "```"+language+"\n")
	if !found {
		t.Fatalf("the manual has no program in %s", language)
	}
	code, _, _ := strings.Cut(rest, "```")
	return code
}

// trySample runs a program of the manual's on a payment that landed, and on one that never can.
func trySample(t *testing.T, dir string, command []string, env ...string) {
	r := newRig(t)
	agent := r.payer()
	paid, reverted := r.Must(agent, r.payment()), r.Send(agent, stage.Transfer(r.coin, payee, 2*stage.Holdings))
	r.makeSafe()
	for hash, retries := range map[common.Hash]bool{paid: false, reverted: true} {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir = dir
		cmd.Env = append(env, "PATH="+filepath.Dir(harness.Binary(t))+":"+os.Getenv("PATH"), "HOME="+t.TempDir(),
			"RECKON_RPC="+r.url, "WALLET="+agent.Address.Hex(), "HASH="+hash.Hex())
		out, err := cmd.CombinedOutput()
		if err != nil || strings.Contains(string(out), "paying again") != retries {
			t.Errorf("where a retry is safe (%t), it says %s (%v)", retries, out, err)
		}
	}
}

func TestTheManualsShellScript(t *testing.T) {
	t.Parallel()
	trySample(t, t.TempDir(), []string{"sh", "-c", sample(t, "sh")})
}

func TestTheManualsGoProgramInAModuleOfItsOwn(t *testing.T) {
	t.Parallel()
	testkit.Must(t, harness.TouchSources())
	const module = "github.com/reckon/reckon"
	o := harness.NewOperator(t)
	o.File("main.go", sample(t, "go"))
	o.File("go.sum", readFile(t, "go.sum"))
	// With this module's requirements, it needs no download.
	o.File("go.mod", strings.Replace(readFile(t, "go.mod"), module, "example.invalid/payer", 1)+
		"require "+module+" v0.0.0\nreplace "+module+" => "+testkit.Root()+"\n")
	build := exec.CommandContext(t.Context(), "go", "build", "-C", o.Home, "-buildvcs=false",
		"-ldflags=-s -w", "-o", "payer")
	build.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	trySample(t, o.Home, []string{"./payer"})
}
