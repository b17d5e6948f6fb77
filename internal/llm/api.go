package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"

	"github.com/reckon/reckon/internal/app/httpcall"
	"github.com/reckon/reckon/internal/app/wait"
)

const (
	defaultURL   = "https://api.anthropic.com"
	defaultModel = "claude-sonnet-5-5"
	// maxTokens leaves room for thinking, which counts toward it.
	maxTokens = 16_000
)

// API is a brain behind the Messages API. It is safe for concurrent use.
type API struct {
	key, host, model string
	timeout          time.Duration
	options          []option.RequestOption
	pause            func(context.Context, time.Duration) bool
}

// NewAPI checks the settings. It sends nothing.
func NewAPI(s Settings) (*API, error) {
	key := strings.TrimSpace(s.APIKey)
	if key == "" {
		return nil, ErrNoKey
	} else if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("ANTHROPIC_API_KEY has a space or another character that no key has: copy it again")
	}
	base, err := parseBase(cmp.Or(s.BaseURL, defaultURL))
	if err != nil {
		return nil, err
	}
	client := &http.Client{CheckRedirect: httpcall.Stay}
	// These go to single services. The SDK's whole client would also look for credentials of its own.
	options := []option.RequestOption{
		option.WithHTTPClient(client),
		option.WithBaseURL(base.String()),
		option.WithAPIKey(key),
		option.WithMaxRetries(0),
	}
	return &API{
		key:     key,
		host:    base.Host,
		model:   cmp.Or(s.Model, defaultModel),
		timeout: cmp.Or(s.Timeout, defaultTimeout),
		options: options,
		pause:   wait.For,
	}, nil
}

// Model is the name of the model that is asked.
func (a *API) Model() string { return a.model }

// Check looks the model up, which tries the key too.
func (a *API) Check(ctx context.Context) (string, error) {
	models := anthropic.NewModelService(a.options...)
	f := a.attempt(ctx, func(ctx context.Context, watch option.RequestOption) error {
		_, err := models.Get(ctx, a.model, anthropic.ModelGetParams{}, watch)
		return err
	})
	if f != nil {
		return "", cmp.Or[error](ctx.Err(), f)
	}
	return a.model + " at " + a.host, nil
}

// Answer has the service hold the model to the schema.
func (a *API) Answer(ctx context.Context, q Question) ([]byte, error) {
	if !json.Valid(q.Schema) {
		return nil, errBadSchema
	}
	format := map[string]any{"type": "json_schema", "schema": json.RawMessage(q.Schema)}
	messages := []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(q.Prompt))}
	r, err := a.send(ctx, q.System, messages, nil, option.WithJSONSet("output_config.format", format))
	switch {
	case err != nil:
		return nil, err
	case r.cutShort:
		return nil, fmt.Errorf("%s reached its limit of tokens before it had answered: ask for less", a.model)
	case blank(r.text):
		return nil, fmt.Errorf("%s gave an empty answer: try again", a.model)
	}
	return []byte(r.text), nil
}

var errBadSchema = errors.New("the answer's schema is not JSON")
