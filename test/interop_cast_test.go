//go:build interop

package test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
)

func castFolder(t testing.TB) string {
	found, _ := filepath.Glob(filepath.Join(testkit.Root(), "test", peers, "@foundry-rs", "cast-*", "bin"))
	if len(found) == 0 {
		t.Fatal("cast is not installed: run make interop")
	}
	return found[0]
}

func TestInteropAReportsCommandsRunInCast(t *testing.T) {
	t.Parallel()
	record, url := startDemo(t)
	o := newOperator(t)
	reports := o.exits(0, "report", record, "--rpc", url, "--sweep", "--filter", "divergent")
	scripts := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(reports, -1)
	if len(scripts) != 8 {
		t.Fatalf("there are %d reports:\n%s", len(scripts), reports)
	}
	var printed string
	for _, script := range scripts {
		sh := exec.Command("/bin/sh", "-e", "-c", script[1])
		sh.Dir, sh.Env = o.home, []string{"PATH=" + castFolder(t), "HOME=" + o.home, "ETH_RPC_URL=" + url, "FOUNDRY_OFFLINE=true"}
		output, err := sh.CombinedOutput()
		if printed += string(output); err != nil {
			t.Errorf("%v:\n%s\n%s", err, script[1], output)
		}
	}
	// The overstated payment's log holds the 25 dUSD that was really sent.
	wantText(t, printed, "1 (success)", "null\n", "data: 0x00000000000000000000000000000000000000000000000000000000017d7840", "Traces:")
}
