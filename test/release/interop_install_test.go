//go:build interop

package release

import (
	"cmp"
	"debug/buildinfo"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/mod/module"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

const modulePath = "github.com/reckon/reckon"

// runIn returns the output of a program that must succeed.
func runIn(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s%s", program, args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func goEnv(t *testing.T, name string) string { return runIn(t, "", nil, "go", "env", name) }

type installed struct {
	Release, Platform string
	VerifierPage      bool
}

// tryInstalled runs the demo from a program outside the checkout, and returns what it says of its version.
func tryInstalled(t *testing.T, program string) (v installed) {
	o := harness.NewOperator(t)
	o.Program = program
	if got := o.Report("demo"); got.Code != 1 || got.Summary.Divergent == 0 || got.Summary.Verdicts["confirmed"] == 0 {
		t.Errorf("the demo exits %d, with %+v", got.Code, got.Summary)
	}
	o.Decode(&v, 0, "version")
	harness.WantText(t, o.Exits(0, "--version"), "reckon "+v.Release+" (", runtime.GOOS+"/"+runtime.GOARCH)
	return v
}

// The flags are the other tests', not a release's, so that little is compiled again.
func TestInteropInstallTheArchive(t *testing.T) {
	t.Parallel()
	testkit.Must(t, harness.TouchSources())
	dist, home, platform := t.TempDir(), t.TempDir(), runtime.GOOS+"/"+runtime.GOARCH
	runIn(t, testkit.Root(), []string{"GOPROXY=off"}, "make", "dist", "DIST="+dist, "DIST_PLATFORMS="+platform,
		"DIST_FLAGS=", "DIST_CGO="+goEnv(t, "CGO_ENABLED"), "VERSION=v1.2.3-rc.1")
	name, deb := "reckon_1.2.3-rc.1_"+runtime.GOOS+"_"+runtime.GOARCH, "reckon_1.2.3~rc.1_"+runtime.GOARCH+".deb"
	harness.WantText(t, runIn(t, dist, []string{"LC_ALL=C"}, "sha256sum", "--strict", "-c", "SHA256SUMS"),
		name+".tar.gz: OK")
	runIn(t, home, nil, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"), "--strip-components=1")
	program := filepath.Join(home, "reckon")
	if v := tryInstalled(t, program); v != (installed{"v1.2.3-rc.1", platform, true}) {
		t.Errorf("its version is %+v", v)
	}

	o := harness.NewOperator(t)
	o.Program = program
	reply, err := http.Get(testkit.Serve(t, o.Command("hub", "--listen", "127.0.0.1:0"), "http://") + "/verify")
	testkit.Must(t, err)
	defer reply.Body.Close()
	if html, err := io.ReadAll(reply.Body); err != nil || !strings.Contains(string(html), "wasm-unsafe-eval") {
		t.Errorf("its hub serves %.200q (%v)", html, err)
	}

	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(home, name))
		testkit.Must(t, err)
		return string(text)
	}
	info, err := buildinfo.ReadFile(program)
	testkit.Must(t, err)
	notices := read("THIRD-PARTY-NOTICES")
	for _, dep := range info.Deps {
		if !strings.Contains(notices, "\n"+dep.Path+" "+dep.Version+": ") || dep.Path == "go.yaml.in/yaml/v3" {
			t.Errorf("%s is linked, and has no licence in the notices, or is only for making man pages", dep.Path)
		}
	}
	if len(info.Deps) == 0 || !strings.Contains(notices, "GNU LESSER GENERAL PUBLIC LICENSE") {
		t.Errorf("the notices of %d modules lack the LGPL", len(info.Deps))
	}
	harness.WantText(t, read("man/reckon-flight-proxy.1"), "reckon v1.2.3-rc.1", "=TOOL", "and * matches")
	harness.WantText(t,
		read("LICENSE")+read("completions/reckon.bash")+read("completions/_reckon")+read("completions/reckon.fish"),
		"MIT License", "__start_reckon", "#compdef reckon", "complete -c reckon")

	if runtime.GOOS == "linux" {
		harness.WantText(t, runIn(t, dist, nil, "dpkg-deb", "--field", deb), "Version: 1.2.3~rc.1",
			"Architecture: "+runtime.GOARCH)
		runIn(t, dist, nil, "dpkg-deb", "--extract", deb, "root")
		runIn(t, dist, nil, "cmp", "root/usr/bin/reckon", program)
		harness.WantText(t, runIn(t, dist, nil, "gzip", "-dc", "root/usr/share/man/man1/reckon.1.gz"), ".SH SYNOPSIS")
	}
}

func TestInteropGoInstallFromGit(t *testing.T) {
	t.Parallel()
	testkit.Must(t, harness.TouchSources())
	// A commit of the files as they stand serves for a checkout that is shallow, or has changes.
	origin, bin, cache := t.TempDir(), t.TempDir(), goEnv(t, "GOMODCACHE")
	env := []string{
		"GIT_CONFIG_GLOBAL=" +
			harness.NewOperator(
				t).File("gitconfig", "[user]\nname = test\nemail = test@example.invalid\n[url \"file://"+
				origin+"\"]\ninsteadOf = https://"+modulePath+"\n"),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file",
		"GOPRIVATE=" + modulePath, "GOPROXY=file://" + filepath.Join(cache, "cache", "download"),
		"GOSUMDB=off", "GOBIN=" + bin,
	}
	runIn(t, origin, env, "git", "init", "-q")
	runIn(t, origin, env, "git", "--work-tree", testkit.Root(), "add", "--all")
	runIn(t, origin, env, "git", "commit", "-q", "-m", origin)
	commit := runIn(t, origin, env, "git", "rev-parse", "HEAD")[:12]

	// Compiled packages are known by their folders, so only the real module cache saves compiling them all again.
	t.Cleanup(func() { forgetCommit(t, cache, commit) })
	runIn(t, bin, env, "go", "install", "-modcacherw", "-ldflags=-s -w", modulePath+"/cmd/reckon@"+commit)
	v := tryInstalled(t, filepath.Join(bin, "reckon"))
	if !module.IsPseudoVersion(v.Release) || !strings.HasSuffix(v.Release, commit) || v.VerifierPage {
		t.Errorf("the version of commit %s is %+v", commit, v)
	}
}

// forgetCommit takes out of the module cache what installing it left there.
func forgetCommit(t *testing.T, cache, commit string) {
	remove := func(pattern string, ours func(path string) bool) {
		paths, err := fs.Glob(os.DirFS(cache), pattern)
		for _, path := range paths {
			path = filepath.Join(cache, path)
			if ours == nil || ours(path) {
				err = cmp.Or(err, os.RemoveAll(path))
			}
		}
		testkit.Must(t, err)
	}
	remove(modulePath+"@*-"+commit, nil)
	remove("cache/download/"+modulePath+"/@v/*-"+commit+".*", nil)
	remove("cache/vcs/*", func(path string) bool {
		return exec.Command("git", "--git-dir", path, "cat-file", "-e", commit+"^{commit}").Run() == nil
	})
}
