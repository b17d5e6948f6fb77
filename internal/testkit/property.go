package testkit

import (
	"flag"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Check runs a property a number of times from a fixed seed, unless -rapid.seed
// or -rapid.checks says otherwise. The test must not be parallel.
func Check(t *testing.T, checks int, property func(*rapid.T)) {
	t.Helper()
	defaults := map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"}
	for name, value := range defaults {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			Must(t, f.Value.Set(value))
			defer func() { Must(t, f.Value.Set(f.DefValue)) }()
		}
	}
	rapid.Check(t, property)
}

// Env is an environment of NAME=value pairs, in place of os.Getenv.
func Env(pairs ...string) func(string) string {
	return func(name string) string {
		for _, pair := range pairs {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value
			}
		}
		return ""
	}
}
