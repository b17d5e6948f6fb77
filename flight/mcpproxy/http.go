package mcpproxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxBody bounds a request, which is held whole until its calls are on disk.
	maxBody = 256 << 20
	// drainTime is how long the calls under way are given when the proxy stops.
	drainTime = 5 * time.Second

	sessionHeader = "Mcp-Session-Id"
)

// Serve proxies the streamable HTTP transport, and the older one with SSE, until the context ends or the recorder
// fails. It closes the listener. The path / stands for upstream, and any other for that path on its host.
// Clients must address the proxy by an IP address, as localhost, or by one of names.
func (p Proxy) Serve(ctx context.Context, listener net.Listener, upstream *url.URL, names ...string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
	}
	defer transport.CloseIdleConnections()
	g := &gateway{tap: p.newTap(), upstream: upstream, names: names, transport: transport, stopping: ctx}
	server := &http.Server{Handler: g, ReadHeaderTimeout: time.Minute, ErrorLog: quiet}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	var err error
	select {
	case err = <-served:
	case <-g.broken:
	case <-ctx.Done():
	}
	stop()
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	_ = server.Shutdown(drain) // whatever outlasts it is recorded as unanswered
	defer server.Close()
	return cmp.Or(g.close("the proxy stopped"), err)
}

// quiet drops net/http's own messages, which may quote the upstream's URL.
var quiet = log.New(io.Discard, "", 0)

type gateway struct {
	*tap
	upstream  *url.URL
	names     []string
	transport http.RoundTripper
	stopping  context.Context
	// endpoints has the URLs to which clients of the older transport post, each of which is a session.
	endpoints sync.Map
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	messages, status, err := g.admit(w, r)
	if err != nil {
		g.Warn("refused a request: " + err.Error())
		http.Error(w, "reckon: "+err.Error(), status)
		return
	}
	via := &channel{session: g.sessionOf(r), resumes: r.Header.Get("Last-Event-ID")}
	x := &exchange{gateway: g, request: r, via: via}
	if g.fromClient(x.via, messages) != nil {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = w.Write(refusal(messages)) // the client may have left
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer x.reading.Wait()
	defer cancel()
	if r.Method == http.MethodGet {
		// Such a stream has no end to wait for.
		defer context.AfterFunc(g.stopping, cancel)()
	}
	proxy := httputil.ReverseProxy{
		Rewrite:        g.rewrite,
		Transport:      g.transport,
		FlushInterval:  -1,
		ErrorLog:       quiet,
		ModifyResponse: x.watch,
		ErrorHandler:   x.fail,
	}
	proxy.ServeHTTP(w, r.WithContext(ctx))
}

// admit reads a request's messages and leaves its body to be sent on, or else gives the status to refuse it with.
func (g *gateway) admit(w http.ResponseWriter, r *http.Request) (messages []message, status int, err error) {
	// The upstream sees its own name as the Host, so the check against DNS rebinding falls to the proxy.
	host := (&url.URL{Host: r.Host}).Hostname()
	if _, err := netip.ParseAddr(host); err != nil && !g.isOwn(host) {
		const format = "%.80q is not the proxy's name: use its address, or listen on that name"
		return nil, http.StatusForbidden, fmt.Errorf(format, host)
	}
	// Nor may a web page borrow the credentials in the upstream's URL.
	if origin := r.Header.Get("Origin"); origin != "" {
		if page, err := url.Parse(origin); err != nil || !g.isOwn(page.Hostname()) {
			shown := strings.Replace(origin, "://", " ", 1)
			return nil, http.StatusForbidden, fmt.Errorf("it comes from a web page at %.80q", shown)
		}
	}
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		return nil, http.StatusNotImplemented, errors.New("calls over a WebSocket would not be recorded")
	}
	r.Header.Del("Upgrade") // an offer of h2c, say, can go unheeded

	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	text := body
	if encoding := encodingOf(r.Header); err == nil && encoding != "" {
		var plain io.Reader
		if plain, err = decompress(bytes.NewReader(body), encoding); err != nil {
			return nil, http.StatusUnsupportedMediaType, fmt.Errorf("cannot read its body: %w", err)
		}
		text, err = io.ReadAll(http.MaxBytesReader(w, io.NopCloser(plain), maxBody))
	}
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("its body is larger than %d MiB", maxBody>>20)
	} else if err != nil {
		return nil, http.StatusBadRequest, fmt.Errorf("cannot read its body: %w", err)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	r.TransferEncoding = nil
	messages = readMessages(text)
	if !g.isUpstream(r.URL.Path) && g.sessionOf(r) == "" && !bytes.Contains(text, []byte("jsonrpc")) {
		// The host's other routes take OAuth's secrets, which are no business of the log's.
		messages = slices.DeleteFunc(messages, message.unreadable)
	}
	return messages, 0, nil
}

func (g *gateway) isOwn(host string) bool {
	address, err := netip.ParseAddr(host)
	return (err == nil && address.IsLoopback()) || strings.EqualFold(host, "localhost") ||
		(host != "" && slices.ContainsFunc(g.names, func(name string) bool { return strings.EqualFold(name, host) }))
}

func (g *gateway) isUpstream(path string) bool { return path == "/" || path == g.upstream.Path }

func (g *gateway) sessionOf(r *http.Request) string {
	if _, known := g.endpoints.Load(endpointSession(r.URL)); known {
		return endpointSession(r.URL)
	} else if id := r.Header.Get(sessionHeader); id != "" {
		return "id " + id
	}
	return ""
}

func endpointSession(u *url.URL) string { return "endpoint " + u.Path + "?" + u.Query().Encode() }

func (g *gateway) rewrite(r *httputil.ProxyRequest) {
	to := r.Out.URL
	r.Out.Host = ""
	to.Scheme = g.upstream.Scheme
	to.Host = g.upstream.Host
	to.RawQuery = r.In.URL.RawQuery
	if g.isUpstream(to.Path) {
		to.Path, to.RawPath = g.upstream.Path, g.upstream.RawPath
	}
	// A redirect that adds a slash must not lose the key in the query.
	samePath := strings.TrimSuffix(to.Path, "/") == strings.TrimSuffix(g.upstream.Path, "/")
	if samePath && !strings.Contains(to.RawQuery, g.upstream.RawQuery) {
		to.RawQuery = strings.TrimSuffix(g.upstream.RawQuery+"&"+to.RawQuery, "&")
	}
	if user := g.upstream.User; user != nil && r.Out.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		r.Out.SetBasicAuth(user.Username(), password)
	}
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, given := r.In.Header[name]; given {
			r.Out.Header[name] = values
		}
	}
	// Only what the proxy can read is offered.
	offers := strings.Split(r.In.Header.Get("Accept-Encoding"), ",")
	offers = slices.DeleteFunc(offers, func(offer string) bool { return !strings.Contains(offer, "gzip") })
	r.Out.Header.Set("Accept-Encoding", cmp.Or(strings.TrimSpace(strings.Join(offers, ",")), "identity"))
}
