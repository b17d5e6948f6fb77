package config

import (
	"cmp"
	"errors"
	"strings"

	"github.com/reckon/reckon/internal/llm"
)

type model struct {
	Name    string `toml:"name"`
	BaseURL string `toml:"base_url"`
	Command string `toml:"command"`
	Timeout string `toml:"timeout"`
	// APIKey is read only to say where it belongs.
	APIKey string `toml:"api_key"`
}

// modelSettings leaves the URL and the key to be checked by what uses them, since most commands do not.
func (c *Config) modelSettings(m model, getenv func(string) string) (llm.Settings, error) {
	if m.APIKey != "" {
		return llm.Settings{}, errors.New("model.api_key: a key is not taken from a file: " +
			"remove it, and set ANTHROPIC_API_KEY")
	}
	if strings.Contains(m.Command, "/") {
		m.Command = c.beside(m.Command)
	}
	timeout, err := duration("model.timeout", m.Timeout)
	return llm.Settings{
		APIKey:  getenv("ANTHROPIC_API_KEY"),
		BaseURL: cmp.Or(getenv("ANTHROPIC_BASE_URL"), m.BaseURL),
		Model:   cmp.Or(getenv("RECKON_MODEL"), m.Name),
		Command: cmp.Or(getenv("RECKON_CLAUDE"), m.Command),
		Timeout: timeout,
	}, err
}
