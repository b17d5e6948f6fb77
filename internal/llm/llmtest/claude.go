package llmtest

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// A Claude is a stand-in for the claude command: a shell script that keeps what it was last asked.
type Claude struct {
	// Path is the executable, whose name is claude.
	Path string

	t testing.TB
}

const script = `#!/bin/sh
PATH=/usr/bin:/bin here=${0%/*}
case $1 in
--version) echo '2.1.358 (Claude Code)'; exit ;;
--help) echo --print --output-format --tools --strict-mcp-config --setting-sources --safe-mode \
	--disable-slash-commands --no-session-persistence --permission-mode --json-schema; exit ;;
auth) [ -e "$here/signed-out" ] && echo '{"loggedIn":false}' && exit 1; echo '{"loggedIn":true}'; exit ;;
esac
printf '%s\n' "$@" >"$here/args"
env >"$here/env"
{ pwd; ls -A; } >"$here/folder"
cat >"$here/stdin"
. "$here/behaviour"
`

// NewClaude writes one that gives this JSON as its structured answer.
func NewClaude(t testing.TB, answer string) *Claude {
	c := &Claude{Path: filepath.Join(t.TempDir(), "claude"), t: t}
	c.write("claude", script)
	c.Answer(answer)
	return c
}

// Env points reckon at it.
func (c *Claude) Env() []string { return []string{"RECKON_CLAUDE=" + c.Path} }

// Answer changes the structured answer.
func (c *Claude) Answer(answer string) {
	const opening = `{"type":"result","subtype":"success","is_error":false,"result":"","structured_output":`
	c.write("result", opening+answer+"}\n")
	c.Run(`cat "$here/result"`)
}

// Run has it run these shell commands in place of answering. $here is its own folder.
func (c *Claude) Run(commands string) { c.write("behaviour", commands+"\n") }

// SignOut has it say that nobody is signed in.
func (c *Claude) SignOut() { c.write("signed-out", "") }

// Kept is what it noted of the last question: "args", "env" or "stdin",
// or "folder" for its working folder and what was in it.
func (c *Claude) Kept(name string) string {
	text, _ := os.ReadFile(filepath.Join(filepath.Dir(c.Path), name)) // it is empty until then
	return strings.TrimSuffix(string(text), "\n")
}

func (c *Claude) write(name, text string) {
	// A fork while the file is open for writing would make it too busy to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(filepath.Join(filepath.Dir(c.Path), name), []byte(text), 0o700); err != nil {
		c.t.Fatal(err)
	}
}
