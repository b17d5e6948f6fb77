package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A gplFile is a linked file that puts itself under the GPL, and what is known of it.
type gplFile struct{ Name, Finding string }

// reviewed has a pattern for each such file that has been looked at.
var reviewed = []gplFile{
	{"modernc.org/libc/uuid/uuid/uuid_linux_*.go", fromHeaders},
	{"modernc.org/libc/limits/limits_darwin_*.go", fromHeaders},
}

const fromHeaders = "It is generated from system C headers, and keeps their notices. " +
	"The GPL's are from GCC's headers, which carry the GCC Runtime Library Exception."

const gplWords = `terms of the GNU (Affero )?General Public|SPDX-License-Identifier: \(?A?GPL`

var (
	// The words of a notice may be parted by line ends and comment marks.
	gplNotice = regexp.MustCompile(strings.ReplaceAll(gplWords, " ", `[\s/*#]+`))
	gplTitle  = regexp.MustCompile(`^\s*GNU (AFFERO )?GENERAL PUBLIC LICENSE`)
	lgplTitle = regexp.MustCompile(`^\s*GNU LESSER GENERAL PUBLIC LICENSE`)
)

// findGPL lists the reviewed files, and fails on any other. The licences must have been read.
func (m *module) findGPL() error {
	has := func(title *regexp.Regexp) bool {
		return slices.ContainsFunc(m.Licences, func(l licence) bool { return title.MatchString(l.Text) })
	}
	// The LGPL is written as additions to the GPL, so it comes with both texts.
	if has(gplTitle) && !has(lgplTitle) {
		return fmt.Errorf("%s is under the GPL, which would cover the whole program: stop linking it", m.Path)
	}
	var faults []error
	for _, source := range m.sources {
		text, err := os.ReadFile(filepath.Join(m.Dir, source))
		if err != nil {
			return err
		}
		// The pattern alone is slow over so much source.
		mentions := bytes.Contains(text, []byte("GNU")) || bytes.Contains(text, []byte("GPL"))
		if !mentions || !gplNotice.Match(text) {
			continue
		}
		name := m.Path + "/" + source
		at := slices.IndexFunc(reviewed, func(r gplFile) bool {
			matches, _ := path.Match(r.Name, name) // the patterns are ours
			return matches
		})
		if at < 0 {
			const advice = "stop linking it, or say in internal/app/dist/notices/gpl.go why it may stay"
			faults = append(faults, fmt.Errorf("%s has a GPL notice: %s", name, advice))
			continue
		}
		m.GPL = append(m.GPL, gplFile{name, reviewed[at].Finding})
	}
	return errors.Join(faults...)
}
