// Package httpcall has what all of reckon's HTTP clients do alike.
package httpcall

import (
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Stay is a CheckRedirect that follows none. A redirect would hand a key to another host,
// or turn a post into a get that delivers nothing.
func Stay(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Loopback reports whether a URL is of this machine.
func Loopback(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

// Confidential reports whether a key sent to a URL stays off the open network.
func Confidential(u *url.URL) bool {
	return u.Scheme == "https" || (u.Scheme == "http" && Loopback(u))
}

// maxSeconds keeps a duration from overflowing.
const maxSeconds = 1e9

// RetryAfter is how long a reply asks its caller to wait, as seconds or as a date, and whether it does.
func RetryAfter(header http.Header) (time.Duration, bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, maxSeconds) * float64(time.Second)), true
	}
	at, err := http.ParseTime(value)
	return max(0, time.Until(at).Round(time.Second)), err == nil
}
