// Package config reads reckon's settings. Flags beat the environment, which beats the file.
package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/ens"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/llm"
	"github.com/reckon/reckon/palette"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

const defaultSweepGrace = 30 * time.Second

// Settings are what a flag, a variable or the file can each give. Zero means not given.
type Settings struct {
	RPC    []string `toml:"rpc"`
	Chain  any      `toml:"chain"` // a name or a number
	Agents []string `toml:"agents"`
	Grace  string   `toml:"grace"`
	// SweepGrace is how long an agent has to report an action.
	SweepGrace string   `toml:"sweep_grace"`
	Strict     *bool    `toml:"strict"`
	Theme      string   `toml:"theme"`
	Color      string   `toml:"color"`
	EAS        string   `toml:"eas"`
	Flight     Flight   `toml:"flight"`
	Map        []string `toml:"map"`
	ABI        []string `toml:"abi"`
	Zone       string   `toml:"zone"`
	Dates      string   `toml:"dates"`
	ASCII      *bool    `toml:"ascii"`
	Acks       string   `toml:"acks"`
	Author     string   `toml:"author"`
	// Metered says that calls cost money. MaxCalls is the most that one run may make.
	Metered  *bool `toml:"metered"`
	MaxCalls int64 `toml:"-"`
	// Relearn forgets the endpoints' limits.
	Relearn bool `toml:"-"`
	// KeeperHub is the service's URL.
	KeeperHub string `toml:"keeperhub_url"`
}

// Flight is where the flight log and its key are, and the chain that it is anchored on.
type Flight struct {
	Dir      string `toml:"dir"`
	Keystore string `toml:"keystore"`
	Chain    any    `toml:"chain"`
	Hub      string `toml:"hub"`
}

type file struct {
	Settings
	Records []string                     `toml:"records"`
	Names   map[string]string            `toml:"names"`
	Chains  map[string]chainTable        `toml:"chains"`
	Headers map[string]map[string]string `toml:"headers"`
	Client  struct {
		Timeout     string `toml:"timeout"`
		Poll        string `toml:"poll"`
		BatchSize   int    `toml:"batch_size"`
		Concurrency int    `toml:"concurrency"`
	} `toml:"client"`
	Trust struct {
		Stations    []string `toml:"stations"`
		EntryPoints []string `toml:"entry_points"`
		Forwarders  []string `toml:"forwarders"`
		Multicalls  []string `toml:"multicalls"`
	} `toml:"trust"`
	Model  model `toml:"model"`
	Prices struct {
		DollarTokens []string `toml:"dollar_tokens"`
		Ether        float64  `toml:"ether"`
	} `toml:"prices"`
	Palette struct {
		Dark  colours `toml:"dark"`
		Light colours `toml:"light"`
	} `toml:"palette"`
}

// Config is the settings, merged and checked.
type Config struct {
	// Path is the file that was read, or "" if there is none.
	Path string
	// Home is the folder that state is kept in.
	Home      string
	Records   []string
	Endpoints []*rpc.Client
	// ClientOptions are for any other endpoint. They hold no header.
	ClientOptions rpc.Options
	ChainID       uint64
	Policy        reconcile.Policy
	Poll          time.Duration
	SweepGrace    time.Duration

	// DollarTokens and EtherUSD are as in forensics.Options.
	DollarTokens []common.Address
	EtherUSD     float64

	Reading record.Options
	// ABI has the paths that the process's dictionary of signatures was made from.
	ABI []string
	// Acks is "" to keep acknowledgements in the store. Author signs them.
	Acks, Author string
	ASCII        bool
	// KeeperHub is "" for the service's own URL.
	KeeperHub string

	// EAS is zero to use each chain's well-known one.
	EAS                 common.Address
	FlightDir, Keystore string
	// AnchorChain is zero unless the file names one.
	AnchorChain uint64
	// Hub is nil unless one is named.
	Hub *hub.Client

	// Model has no key unless the environment gives one.
	Model llm.Settings

	// Theme is "auto", "dark" or "light".
	Theme string
	// Color is "auto", or a depth that palette.ParseDepth reads.
	Color       string
	Dark, Light palette.Theme

	// named has the addresses of each name, in lower case.
	named      map[string][]common.Address
	resolveENS func(ens.Name) (common.Address, error)
}

// Load merges flags with the environment and the file. An empty path is the default file, which need not exist.
// It asks an endpoint only for an ENS name, as does [Config.Address] later, within the same context.
func Load(ctx context.Context, path string, flags Settings, getenv func(string) string) (*Config, error) {
	c := &Config{}
	var f file
	if err := c.read(cmp.Or(path, getenv("RECKON_CONFIG")), getenv, &f); err != nil {
		return nil, err
	}
	env, err := fromEnvironment(getenv)
	if err != nil {
		return nil, err
	}
	c.Home = cmp.Or(getenv("RECKON_HOME"), under(getenv, "XDG_STATE_HOME", ".local/state"))
	if c.Home == "" {
		return nil, errors.New("there is no home folder to keep state in: set RECKON_HOME")
	}
	if err := c.makeEndpoints(&f, env, flags, getenv); err != nil {
		return nil, err
	}
	names := &ens.Service{Endpoints: c.Endpoints}
	c.resolveENS = func(name ens.Name) (common.Address, error) { return names.Resolve(ctx, name) }
	if err := c.applyFile(&f); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Path, err)
	}
	// Agents that are overridden are not read, since an ENS name among them may not resolve on these endpoints.
	if len(flags.Agents) > 0 {
		env.Agents = nil
	}
	if len(flags.Agents)+len(env.Agents) > 0 {
		f.Agents = nil
	}
	c.Theme, c.Color = "auto", "auto"
	c.ASCII = strings.HasPrefix(getenv("TERM"), "vt")
	c.Policy.Grace = reconcile.DefaultGrace
	c.SweepGrace = defaultSweepGrace
	if c.Model, err = c.modelSettings(f.Model, getenv); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Path, err)
	}
	if err := c.apply(f.Settings); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Path, err)
	}
	if err := c.apply(env); err != nil {
		return nil, fmt.Errorf("in the environment, %w", err)
	}
	if err := c.apply(flags); err != nil {
		return nil, fmt.Errorf("--%w", err)
	}
	// A flag adds to the file's, and comes first so that its names of parameters are the ones shown.
	if err := c.UseABI(slices.Concat(flags.ABI, f.ABI)); err != nil {
		return nil, err
	}
	c.Author = cmp.Or(c.Author, getenv("SUDO_USER"), getenv("USER"), getenv("LOGNAME"), accountName())
	c.Reading.AgentGiven = len(c.Policy.Agents) > 0
	c.FlightDir = cmp.Or(c.FlightDir, filepath.Join(c.Home, "flight"))
	return c, nil
}

// UseABI gives the process's dictionary the signatures at these paths.
func (c *Config) UseABI(paths []string) error {
	dictionary, err := abi.Load(paths)
	if err != nil {
		return fmt.Errorf("cannot read the ABI %w", err)
	}
	c.ABI = paths
	abi.Configure(dictionary)
	return nil
}

// under is reckon's folder in an XDG base folder, or "" if there is no home.
func under(getenv func(string) string, variable, fallback string) string {
	if base := getenv(variable); base != "" {
		return filepath.Join(base, "reckon")
	}
	if home := getenv("HOME"); home != "" {
		return filepath.Join(home, fallback, "reckon")
	}
	return ""
}

func (c *Config) read(path string, getenv func(string) string, f *file) error {
	named := path != ""
	if dir := under(getenv, "XDG_CONFIG_HOME", ".config"); !named && dir != "" {
		path = filepath.Join(dir, "config.toml")
	}
	text, err := os.ReadFile(path)
	if !named && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read the config: %w", err)
	}
	c.Path = path
	meta, err := toml.Decode(string(text), f)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok && strings.HasPrefix(syntax.LastKey, "rpc") {
		// The parser quotes the text at fault, which here may hold a key.
		const advice = `write rpc as a list of quoted URLs: rpc = ["https://…"]`
		return fmt.Errorf("%s: line %d: %s", path, syntax.Position.Line, advice)
	}
	if syntax, ok := errors.AsType[toml.ParseError](err); ok && strings.HasPrefix(syntax.LastKey, "headers") {
		const advice = `write each header under [headers."HOST"], as Name = "value"`
		return fmt.Errorf("%s: line %d: %s", path, syntax.Position.Line, advice)
	}
	if syntax, ok := errors.AsType[toml.ParseError](err); ok && strings.HasPrefix(syntax.LastKey, "model") {
		const advice = "write each setting of [model] as a quoted string, and keep the key in ANTHROPIC_API_KEY"
		return fmt.Errorf("%s: line %d: %s", path, syntax.Position.Line, advice)
	}
	if err != nil {
		return fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "toml: "))
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return fmt.Errorf("%s: unknown setting %q: docs/config.example.toml has them all", path, unknown[0].String())
	}
	return nil
}

func fromEnvironment(getenv func(string) string) (Settings, error) {
	list := func(value string) []string {
		return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
	}
	s := Settings{
		RPC:        list(cmp.Or(getenv("RECKON_RPC"), getenv("ETH_RPC_URL"))),
		Chain:      getenv("RECKON_CHAIN"),
		Agents:     list(getenv("RECKON_AGENT")),
		Grace:      getenv("RECKON_GRACE"),
		SweepGrace: getenv("RECKON_SWEEP_GRACE"),
		Theme:      getenv("RECKON_THEME"),
		Color:      getenv("RECKON_COLOR"),
		EAS:        getenv("RECKON_EAS"),
		Acks:       getenv("RECKON_ACKS"),
		Author:     getenv("RECKON_AUTHOR"),
		KeeperHub:  getenv("RECKON_KEEPERHUB_URL"),
		Flight: Flight{
			Dir:      getenv("RECKON_FLIGHT_DIR"),
			Keystore: getenv("RECKON_FLIGHT_KEYSTORE"),
			Hub:      getenv("RECKON_HUB"),
		},
	}
	switches := map[string]**bool{"RECKON_STRICT": &s.Strict, "RECKON_ASCII": &s.ASCII, "RECKON_METERED": &s.Metered}
	for name, setting := range switches {
		switch value := strings.ToLower(getenv(name)); value {
		case "":
		case "1", "true", "0", "false":
			*setting = new(value == "1" || value == "true")
		default:
			return s, fmt.Errorf("%s is %.20q: give true or false", name, value)
		}
	}
	return s, nil
}

// apply lays one source of settings over the last. Its errors start with the setting's name.
func (c *Config) apply(s Settings) (err error) {
	if s.Chain != nil && s.Chain != "" {
		if c.ChainID, err = chains.ParseID(fmt.Sprint(s.Chain)); err != nil {
			return fmt.Errorf("chain: %w", err)
		}
	}
	if len(s.Agents) > 0 {
		if c.Policy.Agents, err = c.addresses("agent", s.Agents); err != nil {
			return err
		}
	}
	if s.Zone != "" {
		if c.Reading.Zone, err = Zone(s.Zone); err != nil {
			return err
		}
	}
	// A later rule for a field replaces an earlier one.
	c.Reading.Map = append(c.Reading.Map, s.Map...)
	c.Reading.Dates = cmp.Or(s.Dates, c.Reading.Dates)
	c.KeeperHub = cmp.Or(s.KeeperHub, c.KeeperHub)
	if err := c.Reading.Validate(); err != nil {
		return err
	}
	if s.EAS != "" {
		if c.EAS, err = c.Address("eas", s.EAS); err != nil {
			return err
		}
	}
	if s.Flight.Chain != nil {
		if c.AnchorChain, err = chains.ParseID(fmt.Sprint(s.Flight.Chain)); err != nil {
			return fmt.Errorf("flight.chain: %w", err)
		}
	}
	if s.Flight.Hub != "" {
		if c.Hub, err = hub.NewClient(s.Flight.Hub); err != nil {
			return fmt.Errorf("hub: %w", err)
		}
	}
	c.FlightDir = cmp.Or(s.Flight.Dir, c.FlightDir)
	c.Keystore = cmp.Or(s.Flight.Keystore, c.Keystore)
	if s.Grace != "" {
		if c.Policy.Grace, err = duration("grace", s.Grace); err != nil {
			return err
		}
	}
	if s.SweepGrace != "" {
		if c.SweepGrace, err = duration("sweep_grace", s.SweepGrace); err != nil {
			return err
		}
	}
	c.Acks = cmp.Or(s.Acks, c.Acks)
	c.Author = cmp.Or(s.Author, c.Author)
	if s.ASCII != nil {
		c.ASCII = *s.ASCII
	}
	if s.Strict != nil {
		c.Policy.Strict = *s.Strict
	}
	c.Theme = cmp.Or(s.Theme, c.Theme)
	if !slices.Contains([]string{"auto", "dark", "light"}, c.Theme) {
		return fmt.Errorf("theme: %.20q is not auto, dark or light", c.Theme)
	}
	c.Color = cmp.Or(s.Color, c.Color)
	if c.Color != "auto" {
		if _, err := palette.ParseDepth(c.Color); err != nil {
			return fmt.Errorf("color: %w", err)
		}
	}
	return nil
}

func (c *Config) applyFile(f *file) error {
	if err := c.readNames(f.Names); err != nil {
		return err
	}
	if err := c.configureChains(f.Chains); err != nil {
		return err
	}
	for i, path := range f.ABI {
		f.ABI[i] = c.beside(path)
	}
	for _, path := range f.Records {
		c.Records = append(c.Records, expand(c.beside(path))...)
	}
	f.Flight.Dir = c.beside(f.Flight.Dir)
	f.Flight.Keystore = c.beside(f.Flight.Keystore)
	f.Acks = c.beside(f.Acks)
	var errs [9]error
	t := &c.Policy.Trust
	c.Poll, errs[0] = duration("client.poll", f.Client.Poll)
	t.Stations, errs[1] = c.addresses("trust.stations", f.Trust.Stations)
	t.EntryPoints, errs[2] = c.addresses("trust.entry_points", f.Trust.EntryPoints)
	t.Forwarders, errs[3] = c.addresses("trust.forwarders", f.Trust.Forwarders)
	t.Multicalls, errs[4] = c.addresses("trust.multicalls", f.Trust.Multicalls)
	c.Dark, errs[5] = f.Palette.Dark.over(palette.Dark())
	c.Light, errs[6] = f.Palette.Light.over(palette.Light())
	c.DollarTokens, errs[7] = c.addresses("prices.dollar_tokens", f.Prices.DollarTokens)
	c.EtherUSD = f.Prices.Ether
	if !(c.EtherUSD >= 0) || math.IsInf(c.EtherUSD, 0) {
		errs[8] = errors.New("prices.ether is a number of dollars, 0 or more")
	}
	return cmp.Or(errs[:]...)
}

// beside starts a relative path from the config's folder.
func (c *Config) beside(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(c.Path), path)
}

// expand lists the files that a glob matches. What matches none is taken as a name, and so is reported or waited for.
func expand(pattern string) []string {
	matches, _ := filepath.Glob(pattern) // a malformed pattern matches none
	if len(matches) == 0 {
		return []string{pattern}
	}
	return matches
}
