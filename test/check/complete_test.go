package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/test/harness"
)

// offers are what a shell is told may follow.
func offers(o harness.Operator, args ...string) []string {
	stdout, _, _ := o.Run(append([]string{"__complete"}, args...)...)
	words, _, _ := strings.Cut(stdout, ":")
	return strings.Fields(words)
}

func TestFlagsTakeWhatIsOffered(t *testing.T) {
	t.Parallel()
	o := harness.NewOperator(t)
	// Each command fails for want of its record, but only after it has read its flags.
	for _, line := range []string{
		"check --theme", "check --color", "check --dates", "check --chain", "export --format", "losses --format",
	} {
		args := strings.Fields(line)
		values := offers(o, append(args, "")...)
		if len(values) < 2 {
			t.Errorf("%s offers %q", line, values)
		}
		for _, value := range append(values, "wrong") {
			said := o.Exits(2, append(args, value, "absent.jsonl")...)
			if strings.Contains(said, "absent.jsonl") == (value == "wrong") {
				t.Errorf("%s %s: %s", line, value, said)
			}
		}
	}
	for line, want := range map[string]string{
		"check --fail-on pending,unchecked,": "pending,unchecked,unverifiable pending,unchecked,unattributable pending,unchecked,observed",
		"flight disclose 7 args ":            "prompt result claim",
		"flight disclose ":                   "",
		"agent --brain ":                     "api cli rule",
		"check --chain ":                     strings.Join(chains.Names(), " "),
	} {
		if got := offers(o, strings.Split(line, " ")...); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q offers %q, want %q", line, got, want)
		}
	}
}

func TestVersionNeedsNoSettings(t *testing.T) {
	t.Parallel()
	o := harness.NewOperator(t)
	broken := o.File("broken.toml", "not TOML")
	var v struct {
		Version int
		Release string
	}
	o.Decode(&v, 0, "--version", "--config", broken)
	if v.Version != 1 || (v.Release != "devel" && !strings.HasPrefix(v.Release, "v")) {
		t.Errorf("got %+v", v)
	}
	harness.WantText(t, o.Exits(0, "version", "--config", broken), "reckon "+v.Release+" (go1.")
}
