package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/net/http/httpguts"

	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// URLs and headers hold keys, so no error here quotes one.

// Pool makes a pool of the endpoints.
func (c *Config) Pool() *endpoints.Pool {
	return &endpoints.Pool{Clients: c.Endpoints, ChainID: c.ChainID, Poll: c.Poll, PublicOptions: c.ClientOptions}
}

// makeEndpoints takes them from the flags, or else the environment, or else the file.
func (c *Config) makeEndpoints(f *file, env, flags Settings, getenv func(string) string) (err error) {
	timeout, err := duration("client.timeout", f.Client.Timeout)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Path, err)
	}
	if f.Client.BatchSize < 0 || f.Client.Concurrency < 0 {
		return fmt.Errorf("%s: client: batch_size and concurrency must be above 0", c.Path)
	}
	c.ClientOptions = rpc.Options{
		Timeout:     timeout,
		BatchSize:   f.Client.BatchSize,
		Concurrency: f.Client.Concurrency,
		Metered:     cmp.Or(flags.Metered, env.Metered, f.Metered),
		LimitsDir:   filepath.Join(c.Home, "limits"),
		Relearn:     flags.Relearn,
	}
	if flags.MaxCalls < 0 {
		return errors.New("--max-calls cannot be negative")
	}
	if flags.MaxCalls > 0 {
		c.ClientOptions.Budget = &rpc.Budget{Max: flags.MaxCalls}
	}
	given, source := f.RPC, c.Path+": "
	if len(env.RPC) > 0 {
		given, source = env.RPC, "in the environment, "
	}
	if len(flags.RPC) > 0 {
		given, source = flags.RPC, "--"
	}
	c.Endpoints, err = endpointMaker{c.ClientOptions, f.Headers, getenv}.clients(given)
	if err != nil {
		return fmt.Errorf("%srpc: %w", source, err)
	}
	return nil
}

// An endpointMaker turns what the operator gave into clients.
type endpointMaker struct {
	options rpc.Options
	// headers are the file's, by host.
	headers map[string]map[string]string
	getenv  func(string) string
}

// clients makes one for each distinct endpoint, and gives them distinct names.
func (m endpointMaker) clients(given []string) (clients []*rpc.Client, err error) {
	var urls []string
	hosts := map[string]int{}
	for _, text := range given {
		address, header, err := m.resolve(text, len(urls) == 0)
		if err != nil {
			return nil, err
		}
		if slices.Contains(urls, address) {
			continue // an endpoint is no second opinion on itself
		}
		urls = append(urls, address)

		options := m.options
		options.Header = header
		host := hostOf(address)
		hosts[host]++
		if hosts[host] > 1 {
			options.Name = fmt.Sprintf("%s (%d)", host, hosts[host])
		}
		client, err := rpc.New(address, options)
		if err != nil {
			return nil, err
		}
		clients = append(clients, client)
	}
	return clients, nil
}

// hostOf is "" for what is no URL.
func hostOf(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return ""
	}
	return u.Host
}

var aliasName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

// resolve takes a URL or one of Foundry's aliases. ETH_RPC_HEADERS is for the first endpoint
// alone, since its key is one provider's.
func (m endpointMaker) resolve(text string, isFirst bool) (address string, header http.Header, err error) {
	values := map[string]string{}
	if aliasName.MatchString(text) {
		alias, err := foundryAlias(text)
		if err != nil {
			return "", nil, err
		}
		text = alias.url
		if alias.auth != "" {
			values["Authorization"] = alias.auth
		}
	}
	address, err = m.expand(text)
	if err != nil {
		return "", nil, err
	}
	maps.Copy(values, m.headers[hostOf(address)])
	header = http.Header{}
	for name, value := range values {
		value, err := m.expand(value)
		if err != nil {
			return "", nil, err
		}
		header.Set(name, value)
	}
	if isFirst {
		err = addHeaders(header, m.getenv("ETH_RPC_HEADERS"))
	}
	return address, header, cmp.Or(err, checkHeaders(header))
}

func addHeaders(header http.Header, list string) error {
	for line := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return errors.New("ETH_RPC_HEADERS: write each header as Name: value, with commas between them")
		}
		header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return nil
}

func checkHeaders(header http.Header) error {
	for name := range header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(header.Get(name)) {
			return errors.New("a header's name or value has a character that HTTP does not allow")
		}
	}
	return nil
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

// expand replaces each ${NAME}. A bare $ may be part of a password.
func (m endpointMaker) expand(text string) (expanded string, err error) {
	expanded = variable.ReplaceAllStringFunc(text, func(match string) string {
		name := variable.FindStringSubmatch(match)[1]
		if m.getenv(name) == "" {
			err = fmt.Errorf("the variable %s is not set", name)
		}
		return m.getenv(name)
	})
	return expanded, err
}

type alias struct{ url, auth string }

// foundryAlias looks in [rpc_endpoints] of the nearest foundry.toml, from the current folder up.
func foundryAlias(name string) (alias, error) {
	const advice = "an endpoint must be a URL that starts with http:// or https://, or an alias in foundry.toml"
	folder, err := os.Getwd()
	if err != nil {
		return alias{}, err
	}
	for ; ; folder = filepath.Dir(folder) {
		var file struct {
			Endpoints map[string]any `toml:"rpc_endpoints"`
		}
		path := filepath.Join(folder, "foundry.toml")
		_, err := toml.DecodeFile(path, &file)
		switch syntax, isSyntax := errors.AsType[toml.ParseError](err); {
		case errors.Is(err, fs.ErrNotExist) && folder != filepath.Dir(folder):
			continue
		case errors.Is(err, fs.ErrNotExist):
			return alias{}, errors.New(advice)
		case isSyntax:
			return alias{}, fmt.Errorf("%s: line %d is not TOML", path, syntax.Position.Line)
		case err != nil:
			return alias{}, err
		}
		switch entry := file.Endpoints[name].(type) {
		case string:
			return alias{url: entry}, nil
		case map[string]any:
			address, _ := cmp.Or(entry["endpoint"], entry["url"]).(string)
			auth, _ := entry["auth"].(string)
			return alias{address, auth}, nil
		}
		return alias{}, fmt.Errorf("%s; %s has %q", advice, path, slices.Sorted(maps.Keys(file.Endpoints)))
	}
}
