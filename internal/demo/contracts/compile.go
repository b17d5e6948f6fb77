//go:build ignore

// Compile writes bytecode.json from the Solidity in this folder, with solc from npm.
package main

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

type code struct{ Object string }

func main() {
	files, err := filepath.Glob("*.sol")
	check(err)
	sources := map[string]any{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		check(err)
		sources[file] = map[string]string{"content": string(text)}
	}
	outputs := []string{"evm.bytecode.object", "evm.deployedBytecode.object"}
	input, err := json.Marshal(map[string]any{"language": "Solidity", "sources": sources, "settings": map[string]any{
		"evmVersion": "prague", "viaIR": true, "optimizer": map[string]any{"enabled": true, "runs": 1},
		// Without metadata, a change of comment leaves the bytecode as it was.
		"metadata":        map[string]any{"appendCBOR": false},
		"outputSelection": map[string]any{"*": map[string]any{"*": outputs}},
	}})
	check(err)

	solc := exec.Command("node", "-p", `require("solc").compile(require("fs").readFileSync(0, "utf8"))`)
	solc.Stdin = bytes.NewReader(input)
	solc.Stderr = os.Stderr
	reply, err := solc.Output()
	check(err)
	var output struct {
		Errors    []struct{ Severity, FormattedMessage string }
		Contracts map[string]map[string]struct {
			EVM struct{ Bytecode, DeployedBytecode code }
		}
	}
	check(json.Unmarshal(reply, &output))
	for _, e := range output.Errors {
		if e.Severity == "error" {
			log.Fatal(e.FormattedMessage)
		}
	}

	compiled := map[string]map[string]string{}
	for file, contracts := range output.Contracts {
		for name, c := range contracts {
			if file != "Signed.sol" {
				compiled[name] = map[string]string{
					"creation": "0x" + c.EVM.Bytecode.Object,
					"runtime":  "0x" + c.EVM.DeployedBytecode.Object,
				}
			}
		}
	}
	text, err := json.MarshalIndent(compiled, "", "  ")
	check(err)
	check(os.WriteFile("bytecode.json", append(text, '\n'), 0o644))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
