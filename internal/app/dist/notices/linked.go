package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A module is one that is linked, or Go itself.
type module struct {
	Path, Version, Dir string
	Main               bool
	Replace            *module

	Licences []licence `json:"-"`
	GPL      []gplFile `json:"-"`
	// sources are the files that are compiled, from Dir.
	sources []string
}

// linked lists Go, then the other modules in programs given as OS/ARCH=PACKAGE.
func linked(programs []string) ([]*module, error) {
	env, err := askGo(nil, "env", "GOVERSION", "GOROOT")
	if err != nil {
		return nil, err
	}
	version, root, _ := strings.Cut(strings.TrimSpace(string(env)), "\n")
	std := &module{Path: "Go", Version: version, Dir: root}
	others := map[string]*module{}
	for _, program := range programs {
		platform, target, _ := strings.Cut(program, "=")
		goos, goarch, _ := strings.Cut(platform, "/")
		const fields = "-json=Dir,Module,GoFiles,CgoFiles,CFiles,SFiles"
		platformEnv := []string{"GOOS=" + goos, "GOARCH=" + goarch}
		list, err := askGo(platformEnv, "list", "-buildvcs=false", "-deps", fields, target)
		if err != nil {
			return nil, err
		}
		for packages := json.NewDecoder(bytes.NewReader(list)); packages.More(); {
			var p struct {
				Dir                               string
				Module                            *module
				GoFiles, CgoFiles, CFiles, SFiles []string
			}
			if err := packages.Decode(&p); err != nil {
				return nil, err
			}
			m := std
			if p.Module != nil {
				if others[p.Module.Path] == nil {
					others[p.Module.Path] = p.Module
				}
				m = others[p.Module.Path]
			}
			for _, name := range slices.Concat(p.GoFiles, p.CgoFiles, p.CFiles, p.SFiles) {
				source, err := filepath.Rel(m.Dir, filepath.Join(p.Dir, name))
				if err != nil {
					return nil, err
				}
				m.sources = append(m.sources, source)
			}
		}
	}
	modules := []*module{std}
	for _, path := range slices.Sorted(maps.Keys(others)) {
		if !others[path].Main {
			modules = append(modules, others[path])
		}
	}
	for _, m := range modules {
		slices.Sort(m.sources)
		m.sources = slices.Compact(m.sources)
	}
	return modules, nil
}

func askGo(env []string, args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w", strings.Join(args, " "), err)
	}
	return out, nil
}
