package llm

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/llm/llmtest"
)

func command(t *testing.T, claude *llmtest.Claude) *CLI {
	cli, err := NewCLI(Settings{Command: claude.Path, APIKey: llmtest.Key, Model: "opus"})
	must(t, err)
	return cli
}

func TestTheCommandIsConfined(t *testing.T) {
	for _, name := range []string{
		"RECKON_FLIGHT_KEY", "KH_API_KEY", "ETH_RPC_URL", "PRIVATE_KEY", "ANTHROPIC_AUTH_TOKEN",
	} {
		t.Setenv(name, "secret")
	}
	const answer, prompt = `{ "a":1.0,"a":2 }`, "/init --tools=Bash $(touch x) `id`\npay?"
	claude := llmtest.NewClaude(t, answer)
	got, err := command(t, claude).Answer(t.Context(), Question{System: "-x", Prompt: prompt, Schema: question.Schema})
	if string(got) != answer || claude.Kept("stdin") != "Prompt: "+prompt {
		t.Errorf("got %s, %v for %q", got, err, claude.Kept("stdin"))
	}
	args := strings.Split(claude.Kept("args"), "\n")
	for _, want := range []string{"--print", "--tools=", "--strict-mcp-config", "--setting-sources=",
		"--safe-mode", "--disable-slash-commands",
		"--no-session-persistence", "--system-prompt=-x", "--model=opus", "--json-schema=" + string(question.Schema)} {
		if !slices.Contains(args, want) {
			t.Errorf("%s is not among %q", want, args)
		}
	}
	env := claude.Kept("env")
	if strings.Contains(env, "secret") || !strings.Contains(env, "ANTHROPIC_API_KEY="+llmtest.Key) ||
		!strings.Contains(env, "DISABLE_ATTACHMENTS=1") {
		t.Errorf("its environment is\n%s", env)
	}
	folder := claude.Kept("folder")
	if _, err := os.Stat(folder); !strings.Contains(folder, "reckon-claude-") ||
		strings.Contains(folder, "\n") || err == nil {
		t.Errorf("its folder was not empty, or is still there: %s", folder)
	}
}

func TestTheCommandsFailuresAreNamed(t *testing.T) {
	claude := llmtest.NewClaude(t, "null")
	cli := command(t, claude)
	_, err := cli.Answer(t.Context(), question)
	wantError(t, err, "no structured answer")
	for commands, want := range map[string]string{
		`echo '{"type":"result","is_error":true,"result":"Not logged in"}'; exit 1`:                   "gave no answer (Not logged in)",
		`echo '{"type":"result","is_error":true,"errors":["no valid output"],"structured_output":1}'`: "gave no answer (no valid output)",
		`echo "bad key $ANTHROPIC_API_KEY" >&2; exit 3`:                                               "exit status 3: bad key ***",
		`cat "$here/result"; exit 1`:                                                                  "exit status 1",
		`echo hello`:                                                                                  "wrote no result",
	} {
		claude.Run(commands)
		_, err = cli.Answer(t.Context(), question)
		wantError(t, err, want)
	}
	if name, err := cli.Check(t.Context()); name != "claude 2.1.358 (Claude Code)" {
		t.Errorf("got %q, %v", name, err)
	}
	claude.SignOut()
	_, err = cli.Check(t.Context())
	wantError(t, err, "not signed in")
	cli.path = "/bin/sh"
	if _, err = cli.Check(t.Context()); err == nil {
		t.Error("a shell passes for claude")
	}
	_, err = NewCLI(Settings{Command: claude.Path + "-missing"})
	wantError(t, err, "is not installed")
}

func TestStoppingTheCommandKillsItsChildren(t *testing.T) {
	claude := llmtest.NewClaude(t, "{}")
	pipe := filepath.Join(filepath.Dir(claude.Path), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	claude.Run(`sleep 3600 >"$here/pipe" & wait`)
	ctx, cancel := context.WithCancel(t.Context())
	closed := make(chan error)
	go func() {
		// The pipe opens once the child runs, and ends only when that is dead.
		file, err := os.Open(pipe)
		cancel()
		if err == nil {
			_, err = io.ReadAll(file)
			file.Close()
		}
		closed <- err
	}()
	cli := command(t, claude)
	if _, err := cli.Answer(ctx, question); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	must(t, <-closed)

	claude.Run("sleep 3600")
	cli.settings.Timeout = 20 * time.Millisecond
	_, err := cli.Answer(t.Context(), question)
	wantError(t, err, "did not finish within 20ms")
}
