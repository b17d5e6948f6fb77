package main

import (
	"crypto/sha256"
	"encoding/base64"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
)

func TestThePolicyAllowsExactlyWhatIsInlined(t *testing.T) {
	html, err := assemble(os.DirFS("../web"), "bridge", "program")
	testkit.Must(t, err)
	find := func(pattern string) string { return string(regexp.MustCompile(pattern).FindSubmatch(html)[1]) }
	policy := find(`Content-Security-Policy" content="(default-src 'none'; .*?)"`)
	for _, tag := range []string{"style", "script"} {
		sum := sha256.Sum256([]byte(find(`(?s)<` + tag + `>(.*?)</` + tag + `>`)))
		if !strings.Contains(policy, tag+"-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'") {
			t.Errorf("the %s is not allowed by %s", tag, policy)
		}
	}
	if left := regexp.MustCompile(`\{\{\w+}}|unsafe-inline| src=`).Find(html); left != nil {
		t.Errorf("the page has %s", left)
	}
}

func TestAScriptThatWouldEndItsElementIsRefused(t *testing.T) {
	_, err := assemble(os.DirFS("../web"), `"</SCRIPT>"`, "")
	if err == nil || !strings.Contains(err.Error(), "cannot be inlined") {
		t.Errorf("got %v", err)
	}
}
