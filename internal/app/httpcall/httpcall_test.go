package httpcall

import (
	"net/http"
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	const none = -1
	for value, want := range map[string]time.Duration{
		"0": 0, "5": 5 * time.Second, "0.25": 250 * time.Millisecond, "1e300": maxSeconds * time.Second,
		"Mon, 02 Jan 2006 15:04:05 GMT": 0,
		"":                              none, "-1": none, "NaN": none, "soon": none,
	} {
		if got, ok := RetryAfter(http.Header{"Retry-After": {value}}); ok != (want != none) || got != max(0, want) {
			t.Errorf("%q gives %s, %t", value, got, ok)
		}
	}
	later := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	if got, _ := RetryAfter(http.Header{"Retry-After": {later}}); got.Round(time.Hour) != time.Hour {
		t.Errorf("an hour from now gives %s", got)
	}
}
