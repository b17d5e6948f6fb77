package release

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

const ownModule = "github.com/reckon/reckon/"

// layers goes from the top. A package imports only from within its own listed folder, and from lower lines.
var layers = [][]string{
	{"cmd", "test", "internal/app/dist", "internal/flight/hub/hubtest"},
	{"internal/app/doctor", "internal/flight/page", "internal/testkit"},
	{"tui", "internal/watch", "internal/agent", "internal/app/config", "internal/demo", "internal/app/mcpserver"},
	{"internal/keeperhub", "internal/forensics/analyst", "internal/watch/alert", "internal/flight/hub/server"},
	{"internal/reconcile/export", "internal/reconcile/filter", "reconcile/online"},
	{"internal/render"},
	{"internal/forensics/investigator", "internal/flight/stepcheck"},
	{"internal/reconcile/engine", "internal/forensics/analyst/cited", "internal/flight/hub", "internal/render/paint"},
	{"internal/reconcile/sweep"},
	{"internal/store", "internal/flight/logbook", "internal/flight/eas", "flight/mcpproxy"},
	{"internal/reconcile/triage"},
	{"internal/reconcile/gather", "internal/forensics/losses", "reconcile/record"},
	{"internal/keeperhub/reply", "internal/reconcile/statement", "internal/reconcile/risk"},
	{"reconcile", "forensics", "flight"},
	{"internal/evm/replay", "internal/evm/wrapper", "internal/evm/send", "internal/evm/ens", "internal/evm/endpoints"},
	{"internal/evm/rpc", "internal/evm/views", "internal/evm/effects", "internal/evm/hashes", "internal/evm/orders"},
	{"internal/evm/chains", "internal/evm/abi", "internal/llm", "internal/agent/gate"},
	{"palette", "internal/render/safetext", "internal/render/show", "internal/store/sqlite", "internal/evm/keys"},
	{
		"internal/app/wait", "internal/app/problems", "internal/app/httpserve", "internal/app/httpcall",
		"internal/app/disk",
	},
}

// placeOf finds the deepest listed folder that holds a package.
func placeOf(path string) (folder string, layer int) {
	for i, folders := range layers {
		for _, f := range folders {
			if within(path, f) && len(f) > len(folder) {
				folder, layer = f, i
			}
		}
	}
	return folder, layer
}

func within(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	harness.Binary(t) // so that the result is cached only while the sources stay the same
	list := exec.Command("go", "list", "-f", `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, "./...")
	list.Dir = testkit.Root()
	out, err := list.Output()
	testkit.Must(t, err)
	soleUsers := map[string]string{
		"github.com/charmbracelet/bubbletea":      "tui",
		"github.com/charmbracelet/lipgloss":       "tui/internal/canvas", // it passes escape sequences through
		"github.com/anthropics":                   "internal/llm",
		"github.com/ethereum/go-ethereum/core/vm": "internal/evm/replay",
		"modernc.org/sqlite":                      "internal/store/sqlite",
	}
	neverReach := map[string][]string{
		"flight": {
			"github.com/ethereum/go-ethereum/core/vm", "modernc.org/sqlite", ownModule + "internal/evm/rpc",
		},
		"reconcile":           {"net/http"},
		"palette":             {ownModule[:len(ownModule)-1]},
		"internal/llm":        {"github.com/ethereum", ownModule + "internal/evm/rpc"},
		"internal/agent/gate": {ownModule[:len(ownModule)-1], "net/http"},
		"cmd/reckon":          {ownModule + "internal/testkit"},
	}
	for line := range strings.Lines(string(out)) {
		parts := strings.Split(strings.TrimPrefix(line, ownModule), "|")
		path := parts[0]
		folder, layer := placeOf(path)
		if strings.Contains(path, "node_modules") {
			continue
		} else if folder == "" {
			t.Errorf("%s is in no layer", path)
		}
		for imported := range strings.FieldsSeq(parts[1]) {
			if own, ours := strings.CutPrefix(imported, ownModule); ours {
				if other, below := placeOf(own); other != folder && below <= layer {
					t.Errorf("%s imports %s, which is not below it", path, own)
				}
			}
			for library, user := range soleUsers {
				if within(imported, library) && !within(path, user) {
					t.Errorf("%s imports %s, which is for %s alone", path, imported, user)
				}
			}
		}
		for _, barred := range neverReach[path] {
			if slices.ContainsFunc(strings.Fields(parts[2]), func(dep string) bool { return within(dep, barred) }) {
				t.Errorf("%s reaches %s", path, barred)
			}
		}
	}
}
