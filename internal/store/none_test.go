package store

import (
	"errors"
	"testing"

	"github.com/reckon/reckon/internal/evm/chains"
)

func TestNoneHoldsNothingAndSaysSo(t *testing.T) {
	s := None()
	defer s.Close()
	if _, err := s.NewLineage(1, chains.Header{}); !errors.Is(err, errNone) {
		t.Errorf("a write gives %v", err)
	}
	if lineages, err := s.Lineages(1); len(lineages) > 0 || err != nil {
		t.Errorf("a read gives %v, %v", lineages, err)
	}
}
