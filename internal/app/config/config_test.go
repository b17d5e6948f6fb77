package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/llm"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/palette"
)

// home writes a config where it is looked for, and returns the variable that leads there.
func home(t *testing.T, text string) string {
	dir := t.TempDir()
	testkit.Must(t, os.MkdirAll(filepath.Join(dir, ".config", "reckon"), 0o700))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, ".config", "reckon", "config.toml"), []byte(text), 0o600))
	return "HOME=" + dir
}

func TestTheExampleLoads(t *testing.T) {
	docs := filepath.Join(testkit.Root(), "docs")
	c, err := Load(t.Context(), filepath.Join(docs, "config.example.toml"), Settings{},
		testkit.Env("XDG_STATE_HOME=/state"))
	testkit.Must(t, err)
	if c.ChainID != 84532 || c.Records[0] != filepath.Join(docs, "agent.jsonl") || c.Home != "/state/reckon" ||
		c.Poll != 5*time.Second || len(c.Policy.Agents) != 1 || c.Endpoints[0].Name() != "127.0.0.1:8545" {
		t.Errorf("got %+v", c)
	}
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	env := testkit.Env(home(t, `
		rpc = ["http://127.0.0.1:1"]
		chain = 10
		grace = "1m"
		strict = true
		theme = "light"
		trust.forwarders = ["0x00000000000000000000000000000000000000f0"]
		palette.dark.amber = "#ffb400"`),
		"ETH_RPC_URL=http://127.0.0.1:2/a,http://127.0.0.1:2/b,http://127.0.0.1:2/a", "RECKON_GRACE=2m",
		"RECKON_STRICT=1", "RECKON_HOME=/h")
	c, err := Load(t.Context(), "", Settings{Grace: "0s", Strict: new(false)}, env)
	testkit.Must(t, err)
	if len(c.Endpoints) != 2 || c.Endpoints[1].Name() != "127.0.0.1:2 (2)" || c.ChainID != 10 || c.Policy.Grace != 0 ||
		c.Policy.Strict ||
		c.Theme != "light" || c.Home != "/h" || c.Policy.Trust.Forwarders[0] != (common.Address{19: 0xf0}) ||
		c.Dark.RGB(palette.Amber, palette.True) != 0xffb400 {
		t.Errorf("got %+v", c)
	}
	c, err = Load(t.Context(), "", Settings{}, testkit.Env("HOME=/nowhere"))
	if err != nil || c.Policy.Grace != 10*time.Minute || c.Home != "/nowhere/.local/state/reckon" || c.Path != "" {
		t.Errorf("with no file: %+v, %v", c, err)
	}
}

func TestTheModelsKeyComesFromTheEnvironmentAlone(t *testing.T) {
	file := home(t, `model = { name = "a", base_url = "https://a.test", command = "bin/claude", timeout = "9s" }`)
	c, err := Load(t.Context(), "", Settings{}, testkit.Env(file))
	testkit.Must(t, err)
	if want := (llm.Settings{Model: "a", BaseURL: "https://a.test", Command: filepath.Join(filepath.Dir(c.Path),
		"bin/claude"), Timeout: 9 * time.Second}); c.Model != want {
		t.Errorf("got %+v", c.Model)
	}
	c, err = Load(t.Context(), "", Settings{}, testkit.Env(file, "ANTHROPIC_API_KEY=k",
		"ANTHROPIC_BASE_URL=https://b.test", "RECKON_MODEL=b", "RECKON_CLAUDE=c"))
	if want := (llm.Settings{
		APIKey: "k", Model: "b", BaseURL: "https://b.test", Command: "c", Timeout: 9 * time.Second,
	}); err != nil || c.Model != want {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`rcp = []`:                                  `unknown setting "rcp"`,
		"\nrpc = [secretkey]":                       "line 2: write rpc as a list",
		`rpc = "http://127.0.0.1/secret"`:           "rpc",
		`rpc = ["127.0.0.1/secret"]`:                "rpc: an endpoint must be a URL",
		`agents = ["secret"]`:                       "agent: an address is 0x and 40 hex digits",
		`grace = "-1m"`:                             "grace",
		`chains.world.coin = "ETH"`:                 "chains.world: give the chain's id",
		`chains.base.id = 480`:                      "the name base is taken by chain 8453",
		`chains = { a.id = 7, b.id = 7 }`:           "a and b both have the id 7",
		`chains.5.id = 7`:                           "a chain's name is a letter",
		`chains.a = { id = 7, family = "zk" }`:      `family: "zk" is not one of [ethereum op-stack`,
		`chains.a = { id = 7, coin = "\u001b[2J" }`: "is not a symbol",
		`chains.a = { id = 7, explorer = "https://a.test/?secret" }`:                                                        "explorer: give the URL",
		`chains.a = { id = 7, wrapped_coin = "0x1" }`:                                                                       "wrapped_coin needs the coin's symbol",
		`chains.a = { id = 7, stablecoins = [{ symbol = "USD", address = "0x00000000000000000000000000000000000000f0" }] }`: "a symbol and its decimals",
		`theme = "blue"`:                "not auto, dark or light",
		`color = "8"`:                   "not auto, truecolor",
		`client.timeout = "8"`:          "client.timeout",
		`model.timeout = "8"`:           "model.timeout",
		`model.api_key = "secret"`:      "ANTHROPIC_API_KEY",
		`model.api_key = secret`:        "ANTHROPIC_API_KEY",
		`client.batch_size = -1`:        "must be above 0",
		`trust.stations = ["0x1"]`:      "trust.stations",
		`palette.light.teal = "green"`:  "palette.light: teal",
		`palette.dark.indigo_256 = 37`:  "teal #00af87 and indigo #00afaf are only",
		`palette.dark.text = "#444444"`: "contrast",
	} {
		_, err := Load(t.Context(), "", Settings{}, testkit.Env(home(t, text)))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "config.toml: ") ||
			strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if _, err := Load(t.Context(), "missing.toml", Settings{}, testkit.Env("HOME=/h")); err == nil {
		t.Error("a named file need not exist")
	}
}
