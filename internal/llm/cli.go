package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// CLI is a brain behind the claude command, which signs in by its own means.
type CLI struct {
	path     string
	settings Settings
}

// NewCLI finds the command. It runs nothing.
func NewCLI(s Settings) (*CLI, error) {
	s.Command = cmp.Or(s.Command, "claude")
	s.Timeout = cmp.Or(s.Timeout, defaultTimeout)
	s.APIKey = strings.TrimSpace(s.APIKey)
	path, err := exec.LookPath(s.Command)
	if err == nil {
		path, err = filepath.Abs(path) // it runs in another folder
	}
	if err != nil {
		const advice = "install Claude Code, or give its path in RECKON_CLAUDE or as model.command in the config"
		return nil, fmt.Errorf("the command %q is not installed: %s", s.Command, advice)
	}
	if s.BaseURL != "" {
		base, err := parseBase(s.BaseURL)
		if err != nil {
			return nil, err
		}
		s.BaseURL = strings.TrimSuffix(base.String(), "/")
	}
	return &CLI{path, s}, nil
}

// confined leaves the command nothing to do but answer. --bare would too, but ignores a subscription's sign-in.
var confined = []string{
	"--print", "--output-format=json", "--tools=", "--strict-mcp-config", "--setting-sources=", "--safe-mode",
	"--disable-slash-commands", "--no-session-persistence", "--permission-mode=dontAsk",
}

// Answer runs the command once. The bytes are as the command wrote them, which has parsed the model's own.
func (c *CLI) Answer(ctx context.Context, q Question) ([]byte, error) {
	if !json.Valid(q.Schema) {
		return nil, errBadSchema
	}
	args := append(slices.Clone(confined), "--json-schema="+string(q.Schema), "--system-prompt="+q.System)
	if c.settings.Model != "" {
		args = append(args, "--model="+c.settings.Model)
	}
	if strings.HasPrefix(strings.TrimSpace(q.Prompt), "/") {
		q.Prompt = "Prompt: " + q.Prompt // or it is taken for a command, even with those off
	}
	stdout, err := c.run(ctx, q.Prompt, args...)
	var result struct {
		Type, Subtype, Result string
		Errors                []string
		IsError               bool            `json:"is_error"`
		Output                json.RawMessage `json:"structured_output"`
	}
	switch parsed := json.Unmarshal(stdout, &result) == nil && result.Type == "result"; {
	case parsed && result.IsError:
		const advice = "run claude by hand, to see that it is signed in and can reach its service"
		said := c.quote(cmp.Or(result.Result, strings.Join(result.Errors, "; "), result.Subtype))
		return nil, fmt.Errorf("claude gave no answer (%s): %s", said, advice)
	case err != nil:
		return nil, err
	case !parsed:
		return nil, fmt.Errorf("%s wrote no result in JSON: check that it is Claude Code, and up to date", c.path)
	case len(result.Output) == 0 || string(result.Output) == "null":
		return nil, errors.New("claude gave no structured answer: try again, or try another model")
	}
	return result.Output, nil
}

// Check asks the command for its flags, its version and whether it is signed in.
func (c *CLI) Check(ctx context.Context) (string, error) {
	help, err := c.run(ctx, "", "--help")
	if err != nil {
		return "", err
	}
	for _, flag := range append(slices.Clone(confined), "--json-schema") {
		if name, _, _ := strings.Cut(flag, "="); !bytes.Contains(help, []byte(name)) {
			return "", fmt.Errorf("%s has no flag %s: update it, with claude update", c.path, name)
		}
	}
	version, err := c.run(ctx, "", "--version")
	if err != nil {
		return "", err
	}
	status, err := c.run(ctx, "", "auth", "status")
	var auth struct{ LoggedIn *bool }
	if json.Unmarshal(status, &auth) == nil && auth.LoggedIn != nil && !*auth.LoggedIn {
		return "", errors.New("claude is not signed in: run claude auth login, or set ANTHROPIC_API_KEY")
	} else if err != nil {
		return "", err
	}
	return "claude " + c.quote(string(version)), nil
}

// run gives the command an empty folder and a process group, and leaves neither behind.
func (c *CLI) run(ctx context.Context, stdin string, args ...string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "reckon-claude-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for claude to run in: %w", err)
	}
	defer os.RemoveAll(dir)
	limited, cancel := context.WithTimeout(ctx, c.settings.Timeout)
	defer cancel()
	var stdout, stderr capped
	cmd := exec.CommandContext(limited, c.path, args...)
	cmd.Dir = dir
	cmd.Env = c.environment()
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err = cmd.Start(); err == nil {
		err = cmd.Wait()
		_ = cmd.Cancel() // the group is usually empty by now
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		const advice = "try again, or raise model.timeout in the config"
		return nil, fmt.Errorf("claude did not finish within %s: %s", c.settings.Timeout, advice)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		said := c.quote(strings.TrimSuffix(err.Error()+": "+string(stderr.data), ": "))
		return stdout.data, fmt.Errorf("claude failed (%s): check that it is up to date, and runs by hand", said)
	}
	return stdout.data, nil
}

// inherited is all of the environment that the command is given. A wallet's key may be under any name.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR",
	"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME",
	"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy",
	"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS",
	"CLAUDE_CONFIG_DIR", signInToken,
}

const signInToken = "CLAUDE_CODE_OAUTH_TOKEN"

func (c *CLI) environment() []string {
	// With attachments, an @path in the prompt would send that file, tools or no tools.
	env := []string{"CLAUDE_CODE_DISABLE_ATTACHMENTS=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
	add := func(name, value string) {
		if value != "" {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range inherited {
		add(name, os.Getenv(name))
	}
	add("ANTHROPIC_API_KEY", c.settings.APIKey)
	add("ANTHROPIC_BASE_URL", c.settings.BaseURL)
	return env
}

func (c *CLI) quote(words string) string {
	return quote(words, c.settings.APIKey, c.settings.BaseURL, os.Getenv(signInToken))
}

// capped keeps the start of an output.
type capped struct{ data []byte }

func (c *capped) Write(p []byte) (int, error) {
	c.data = append(c.data, p[:min(len(p), maxReply-len(c.data))]...)
	return len(p), nil
}
