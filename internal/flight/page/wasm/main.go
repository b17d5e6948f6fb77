//go:build js && wasm

// Wasm is the verifier as the page's worker runs it. It takes probe from the worker, and gives it verify and maxFile.
package main

import (
	"context"
	"syscall/js"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/flight/page/verifier"
)

// An answer has a view, or why there is none.
type answer struct {
	View    *verifier.View `json:"view"`
	Problem verifier.Text  `json:"problem"`
}

func main() {
	cancel := func() {}
	// verify(file, choices, reply) gives up on the call before it. Choices and the reply are JSON.
	js.Global().Set("verify", js.FuncOf(func(_ js.Value, args []js.Value) any {
		cancel()
		var ctx context.Context
		ctx, cancel = context.WithCancel(context.Background())
		file := make([]byte, args[0].Length())
		js.CopyBytesToGo(file, args[0])
		// A callback that waited for a request would block the event loop that delivers it.
		go func() { args[2].Invoke(verify(ctx, file, args[1].String())) }()
		return nil
	}))
	js.Global().Set("maxFile", verifier.MaxFile)
	select {}
}

func verify(ctx context.Context, file []byte, choicesJSON string) string {
	var choices *verifier.Choices
	var a answer
	err := json.Unmarshal([]byte(choicesJSON), &choices)
	if err == nil {
		a.View, err = verifier.Verifier{Probe: probe}.Verify(ctx, file, choices)
	}
	if err != nil {
		a.Problem = verifier.Explain(err)
	}
	text, err := json.Marshal(a)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func probe(ctx context.Context, url string) verifier.Reach {
	if ctx.Err() != nil {
		return verifier.Dead
	}
	reach := make(chan string, 1)
	done := js.FuncOf(func(_ js.Value, args []js.Value) any {
		reach <- args[0].String()
		return nil
	})
	defer done.Release()
	js.Global().Call("probe", url).Call("then", done)
	return verifier.Reach(<-reach)
}
