// Package llm asks a language model, through Anthropic's Messages API or the claude command.
// It knows nothing of chains, and judges nothing that a model says.
package llm

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/app/httpcall"
	"github.com/reckon/reckon/internal/render/safetext"
)

// Settings are all that a brain takes from outside. Zero means the default.
type Settings struct {
	APIKey, BaseURL, Model string
	// Command is the claude command's name or path.
	Command string
	// Timeout is how long the API may be silent, and how long the command may run.
	Timeout time.Duration
}

const defaultTimeout = 2 * time.Minute

// A Question wants one structured answer.
type Question struct {
	System, Prompt string
	// Schema is the JSON Schema of an object. The API wants "additionalProperties": false on each
	// object, and takes no oneOf and no bounds on numbers or lengths.
	Schema []byte
}

// A Brain is a way to reach a model.
type Brain interface {
	// Answer returns one JSON object exactly as it was given, for the caller to judge.
	Answer(ctx context.Context, q Question) ([]byte, error)
	// Check finds out, without spending tokens, whether the brain can be used, and names it.
	Check(ctx context.Context) (description string, err error)
}

// ErrNoKey is why the API cannot be used.
var ErrNoKey = errors.New("there is no key for the model service: " +
	"set ANTHROPIC_API_KEY to one from platform.claude.com")

// parseBase does not quote the URL, which may hold a gateway's secret.
func parseBase(base string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSuffix(strings.TrimRight(base, "/"), "/v1") + "/")
	if err == nil && u.Hostname() != "" && httpcall.Confidential(u) {
		return u, nil
	}
	return nil, errors.New("the model service's URL (ANTHROPIC_BASE_URL, or model.base_url) " +
		"must start with https://, since the key is sent to it")
}

// quote fits another program's words into an error, less any secret that they repeat.
func quote(words string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			words = strings.ReplaceAll(words, secret, "***")
		}
	}
	return safetext.Line(safetext.Clip(strings.Join(strings.Fields(words), " "), 300))
}
