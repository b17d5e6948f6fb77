package release

import (
	"flag"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// To add a release's listing: go test ./test/release -run ReleasedAPI -api NAME
var (
	apiName   = flag.String("api", "", "keep the exported API as test/release/testdata/api/`NAME`.txt")
	apiSource = flag.String("api-source", testkit.Root(), "the `checkout` that -api lists")
)

func TestTheReleasedAPIStillHolds(t *testing.T) {
	t.Parallel()
	testkit.Must(t, harness.TouchSources())
	folder := filepath.Join("testdata", "api")
	if *apiName != "" {
		keepListing(t, filepath.Join(folder, *apiName+".txt"), publicPackages(t, *apiSource))
	}
	listings, _ := filepath.Glob(filepath.Join(folder, "*.txt"))
	if len(listings) == 0 {
		t.Fatal("no listing is kept")
	}
	today := publicPackages(t, testkit.Root())
	for _, path := range listings {
		text, err := os.ReadFile(path)
		testkit.Must(t, err)
		released := strings.Split(strings.TrimSpace(string(text)), "\n")
		for _, problem := range breaks(released, today) {
			t.Errorf("%s: %s", filepath.Base(path), problem)
		}
	}
}

// keepListing refuses to replace a listing, which would hide a break.
func keepListing(t *testing.T, path string, packages []*types.Package) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	testkit.Must(t, err)
	_, err = file.WriteString(strings.Join(listAPI(packages, everyName), "\n") + "\n")
	testkit.Must(t, err)
	testkit.Must(t, file.Close())
}

func everyName(string) bool { return true }

// breaks words each line of a released listing that is no longer true of the packages.
func breaks(released []string, packages []*types.Package) []string {
	// Newer names are left out, so that a hidden type that has gained a public name is still listed as it was.
	before := factsByPath(released)
	now := factsByPath(listAPI(packages, func(name string) bool { return before[name] != nil }))

	var problems []string
	for _, line := range released {
		path, fact, _ := strings.Cut(line, ": ")
		switch {
		case now[path] == nil:
			problems = append(problems, path+" is gone")
		case !slices.Contains(now[path], fact) && !slices.Contains(now[path], stronger(fact)):
			problems = append(problems, path+" has changed\nwas: "+fact+"\nnow: "+strings.Join(now[path], ", "))
		}
	}
	return slices.Compact(problems)
}

func factsByPath(lines []string) map[string][]string {
	facts := map[string][]string{}
	for _, line := range lines {
		path, fact, _ := strings.Cut(line, ": ")
		facts[path] = append(facts[path], fact)
	}
	return facts
}

// stronger is the fact that allows all that this one does, and more.
func stronger(fact string) string {
	if rest, found := strings.CutPrefix(fact, selector); found {
		return field + rest
	}
	if rest, found := strings.CutPrefix(fact, pointerMethod); found {
		return method + rest
	}
	return fact
}
