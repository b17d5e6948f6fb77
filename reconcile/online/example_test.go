package online_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/online"
)

// The examples ask a chain that chain_test.go stages.

func ExampleClient_Landed() {
	ctx := context.Background()
	client, err := online.Dial(ctx, endpoint)
	if err != nil {
		log.Fatal(err)
	}
	for _, timedOut := range []reconcile.Execution{
		{TxHash: paidHash, Agent: wallet}, {TxHash: revertedHash, Agent: wallet},
	} {
		d, err := client.Landed(ctx, timedOut, online.LandedOptions{Wait: time.Minute})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(d.Landed, d.CanRetry, d.Advice)
	}
	// Output:
	// yes false Do not retry.
	// no true It is safe to retry.
}

func ExampleClient_Check() {
	ctx := context.Background()
	client, err := online.Dial(ctx, endpoint)
	if err != nil {
		log.Fatal(err)
	}
	result, err := client.Check(ctx,
		reconcile.Execution{TxHash: paidHash, Agent: wallet, Status: reconcile.StatusFailure})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict, result.Effects[0].Amount)
	// Output: false-negative 5000000
}

func ExampleClient_Investigate() {
	ctx := context.Background()
	client, err := online.Dial(ctx, endpoint)
	if err != nil {
		log.Fatal(err)
	}
	report, err := client.Investigate(ctx, online.Trade{TxHash: tradeHash})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Cause, report.ReplayVerified)
	// Output: sandwich true
}
