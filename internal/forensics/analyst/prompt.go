package analyst

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/evm/chains"
)

//go:embed instructions.txt
var instructionsText string

// instructions tell an honest model how to pass the checks. Nothing relies on their being followed.
var instructions = fmt.Sprintf(strings.TrimSpace(instructionsText), maxCalls)

// briefing is what the model is told of a report: only what can be cited.
func briefing(r *forensics.Report) (string, error) {
	return encode(struct {
		Chain      string                 `json:"chain"`
		Cause      forensics.Cause        `json:"cause"`
		Basis      string                 `json:"basis"`
		Findings   []forensics.Finding    `json:"findings"`
		Hypotheses []forensics.Hypothesis `json:"hypotheses"`
		Evidence   []forensics.Evidence   `json:"evidence"`
	}{chains.Known(r.ChainID).Name, r.Cause, r.Basis, r.Findings, r.Hypotheses, r.Trail})
}
