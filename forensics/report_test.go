package forensics

import (
	"encoding/json"
	"testing"
)

func TestAFindingNeedsEvidence(t *testing.T) {
	if _, err := json.Marshal(Report{Findings: []Finding{{}}}); err == nil {
		t.Error("an uncited finding was written")
	}
	var f Finding
	if json.Unmarshal([]byte(`{"text":"so","cites":[]}`), &f) == nil {
		t.Error("an uncited finding was read")
	}
	text, err := json.Marshal(cite("so", ref{"E2"}, ref{}, ref{"E4"}, ref{"E2"}))
	if err != nil || string(text) != `{"text":"so","cites":["E2","E4"]}` {
		t.Errorf("got %s, %v", text, err)
	}
}
