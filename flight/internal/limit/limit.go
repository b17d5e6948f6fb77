// Package limit has the format's bounds on a step, which the proxy must keep to as well as the log.
package limit

const (
	// Name is the most bytes in a step's name.
	Name = 1024
	// Number is the largest integer that every JSON reader keeps exact.
	Number = 1<<53 - 1
	// Depth leaves room under the JSON reader's own limit for the line that holds a value.
	Depth = 1000
)
