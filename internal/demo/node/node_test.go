package node

import (
	"net/http"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/params/forks"
)

func TestAPageOpenedFromAFileMayAskTheNode(t *testing.T) {
	n, err := Start(1337, forks.Osaka, time.Now(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	preflight, err := http.NewRequestWithContext(t.Context(), http.MethodOptions, n.URL(), nil)
	if err != nil {
		t.Fatal(err)
	}
	preflight.Header.Set("Origin", "null")
	preflight.Header.Set("Access-Control-Request-Method", http.MethodPost)
	preflight.Header.Set("Access-Control-Request-Headers", "content-type")
	response, err := http.DefaultClient.Do(preflight)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if allowed := response.Header.Get("Access-Control-Allow-Origin"); allowed != "*" {
		t.Errorf("the node allows the origin %q", allowed)
	}
}
