package record

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/reckon/reckon/reconcile/record/internal/format"
)

// maxTrials bounds how often a file is read again.
const maxTrials = 3

// suggestRule notes a --map that reads every hash of the file and rejects no line, if trying finds one.
func (f *File) suggestRule() {
	if len(f.Rejected) == 0 && len(f.Executions) > 0 {
		return
	}
	held := f.Account().Hashes
	for _, path := range f.ledger.candidatePaths() {
		rule := "txHash=" + path
		trial, err := f.try(rule)
		if err != nil || len(trial.Rejected) > 0 {
			continue
		}
		if account := trial.Account(); account.Read == account.Hashes && account.Read >= held {
			const note = "if all its hashes are its own transactions, pass --map '%s': " +
				"that reads all %d, and rejects no line"
			f.Notes = append(f.Notes, fmt.Sprintf(note, rule, account.Read))
			return
		}
	}
}

func (f *File) try(rule string) (*Record, error) {
	options := f.given
	options.Map = append(slices.Clip(options.Map), rule)
	compiled, err := options.compile()
	if err != nil {
		return nil, err
	}
	trial := New(f.source)
	parser := format.NewParser(&filler{Record: trial}, compiled)
	return trial, parser.Read(io.NewSectionReader(f.file, 0, math.MaxInt64))
}

// candidatePaths are where the unread hashes are, as one path if they differ only in parts.
func (l *ledger) candidatePaths() []string {
	seen := map[string]bool{}
	for _, u := range l.unread {
		// The path is shown inside quotes, to be pasted into a shell.
		if u.Path != "" && !strings.ContainsAny(u.Path, `'\`) {
			seen[u.Path] = true
		}
	}
	paths := slices.Sorted(maps.Keys(seen))
	if len(paths) > 1 {
		paths = slices.Insert(paths, 0, commonPattern(paths))
	}
	return paths[:min(len(paths), maxTrials)]
}

// commonPattern has a * for each part in which the paths differ.
func commonPattern(paths []string) string {
	pattern := strings.Split(paths[0], ".")
	for _, path := range paths[1:] {
		parts := strings.Split(path, ".")
		for i := range min(len(parts), len(pattern)) {
			if parts[i] != pattern[i] {
				pattern[i] = "*"
			}
		}
	}
	return strings.Join(pattern, ".")
}
