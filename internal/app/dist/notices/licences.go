package main

import (
	"embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// supplied has the licences of modules that name theirs only in their source, each for one version.
//
//go:embed supplied
var supplied embed.FS

type licence struct{ Name, Text string }

var (
	licenceName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying)([-._].*)?$`)
	// A notice goes with a licence, and grants nothing alone.
	noticeName = regexp.MustCompile(`(?i)^(notice|patents|copyright)(\.(md|txt))?$`)
)

// readLicences takes those at the module's root, and those on the way down to each package that is linked.
func (m *module) readLicences() error {
	folders := map[string]bool{".": true}
	for _, source := range m.sources {
		for dir := filepath.Dir(source); !folders[dir]; dir = filepath.Dir(dir) {
			folders[dir] = true
		}
	}
	licensed := false
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		entries, err := os.ReadDir(filepath.Join(m.Dir, folder))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			grants := licenceName.MatchString(entry.Name())
			isLegal := grants || noticeName.MatchString(entry.Name())
			if !isLegal || entry.IsDir() || filepath.Ext(entry.Name()) == ".go" {
				continue
			}
			name := filepath.Join(folder, entry.Name())
			text, err := os.ReadFile(filepath.Join(m.Dir, name))
			if err != nil {
				return err
			}
			licensed = licensed || (grants && folder == "." && len(text) > 0)
			m.add(name, text)
		}
	}
	if licensed {
		return nil
	}
	name := "supplied/" + strings.ReplaceAll(m.Path, "/", "_") + "@" + m.Version
	text, err := supplied.ReadFile(name)
	if err != nil {
		advice := "stop linking it, or put its licence in internal/app/dist/notices/" + name
		return fmt.Errorf("%s %s has no licence file: %s", m.Path, m.Version, advice)
	}
	m.add("from its source files", text)
	return nil
}

func (m *module) add(name string, text []byte) {
	l := licence{name, strings.Trim(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")}
	if !slices.ContainsFunc(m.Licences, func(other licence) bool { return other.Text == l.Text }) {
		m.Licences = append(m.Licences, l)
	}
}
