package rpc

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/app/httpcall"
)

// An address is an endpoint's URL, split into what may be shown and what may not.
type address struct {
	url      string
	host     string
	loopback bool
	secrets  *strings.Replacer
}

// minSecret keeps path words such as "v2" from being blanked out of messages.
const minSecret = 6

// parseAddress never quotes raw in an error, since it may hold a key.
func parseAddress(raw string, header http.Header) (address, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	switch {
	case err == nil && (u.Scheme == "ws" || u.Scheme == "wss"):
		return address{}, errors.New("WebSocket endpoints are not supported: give the provider's https:// URL")
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "":
		return address{}, errors.New("an endpoint must be a URL that starts with http:// or https://")
	}
	password, _ := u.User.Password()
	parts := slices.Concat(strings.Split(u.Path, "/"), strings.Split(u.EscapedPath(), "/"),
		strings.FieldsFunc(u.RawQuery, func(r rune) bool { return r == '&' || r == '=' }),
		[]string{u.User.Username(), password})
	for _, values := range u.Query() {
		parts = append(parts, values...)
	}
	for _, values := range header {
		parts = append(parts, strings.Fields(strings.Join(values, " "))...)
	}
	slices.SortFunc(parts, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, part := range parts {
		if len(part) >= minSecret {
			pairs = append(pairs, part, "***")
		}
	}
	return address{u.String(), u.Host, httpcall.Loopback(u), strings.NewReplacer(pairs...)}, nil
}
