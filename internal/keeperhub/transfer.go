package keeperhub

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/keeperhub/reply"
	"github.com/reckon/reckon/internal/render/show"
)

const (
	transferRoute = "/api/execute/transfer"
	// writeTimeout is above the three minutes for which a write may be held.
	writeTimeout = 4 * time.Minute
	// KeyLife is a little less than the time for which an idempotency key is kept.
	KeyLife = 23 * time.Hour
	// clockSlack is how far KeeperHub's clock may be behind ours.
	clockSlack = 5 * time.Minute
)

// A Transfer is a payment from the organisation's wallet. Token is zero for the native coin.
type Transfer struct {
	ChainID   uint64
	Token, To common.Address
	// Amount is in base units, which KeeperHub does not take.
	Amount   *big.Int
	Decimals int
}

// body is the same bytes for the same transfer, as a repeated idempotency key requires.
func (t Transfer) body(simulate bool) ([]byte, error) {
	return json.Marshal(struct {
		ChainID  uint64         `json:"chainId"`
		To       common.Address `json:"recipientAddress"`
		Amount   string         `json:"amount"`
		Token    common.Address `json:"tokenAddress,omitzero"`
		Simulate bool           `json:"simulate,omitzero"`
	}{t.ChainID, t.To, strings.ReplaceAll(show.Units(t.Amount, t.Decimals), ",", ""), t.Token, simulate})
}

// An answer is any body that the transfer route gives.
type answer struct {
	reply.Run
	Original string `json:"originalExecutionId"`

	Success     bool       `json:"success"`
	WouldRevert *bool      `json:"wouldRevert"`
	From        string     `json:"from"`
	To          string     `json:"to"`
	Value       reply.Text `json:"value"`
	Returned    reply.Text `json:"simulatedReturnValue"`
}

// post asks once. The error of any status but a success is worded, and is returned beside it.
func (c *Client) post(ctx context.Context, t Transfer, key string) (status int, a answer, err error) {
	body, err := t.body(key == "")
	if err != nil {
		return 0, a, err
	}
	if !c.awaitAllowance(ctx) {
		return 0, a, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	// With a body that it could rewind, net/http would repeat a request that has this header, unasked.
	request, err := c.request(ctx, http.MethodPost, transferRoute, io.NopCloser(bytes.NewReader(body)))
	if err != nil {
		return 0, a, err
	}
	request.ContentLength = int64(len(body))
	request.Header.Set("Content-Type", "application/json")
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	status, _, body, err = c.exchange(request)
	if err != nil {
		return 0, a, c.blame(err)
	}
	unread := reply.Decode(body, &a)
	if status/100 != 2 {
		err = c.refusal(status, transferRoute, body)
	} else if unread != nil {
		err = errors.New("its reply is not the JSON that was expected")
	}
	return status, a, c.blame(err)
}

// ErrExecuted is returned by a simulation that was answered with a real execution.
var ErrExecuted = errors.New("KeeperHub executed what it was asked to simulate")

// Simulate fails unless KeeperHub says that this very transfer, from this wallet, would succeed.
func (c *Client) Simulate(ctx context.Context, from common.Address, t Transfer) error {
	var a answer
	err := c.persist(ctx, func() (passing bool, err error) {
		var status int
		status, a, err = c.post(ctx, t, "")
		return a.Name() == "" && (status == 0 || status == http.StatusTooManyRequests || status >= 500), err
	})
	target, value := t.To, t.Amount
	if t.Token != (common.Address{}) {
		target = t.Token
		value = new(big.Int)
	}
	switch {
	case a.Name() != "" || a.Hash != "":
		return ErrExecuted
	case err != nil:
		return err
	case !a.Success || a.WouldRevert == nil || *a.WouldRevert || a.Returned == "false":
		return c.blame(errors.New("its simulation did not pass"))
	case a.From != "" && common.HexToAddress(a.From) != from:
		return c.blame(fmt.Errorf("it would pay from %.42s, which is not the organisation's wallet", a.From))
	case (a.To != "" && common.HexToAddress(a.To) != target) || (a.Value != "" && string(a.Value) != value.String()):
		return c.blame(fmt.Errorf("it simulated another transfer: %.30s wei to %.42s", a.Value, a.To))
	}
	return nil
}

// ErrRefused marks a request that KeeperHub turned down. It says nothing of an earlier one with the same key.
var ErrRefused = errors.New("refused")

// Send asks for a transfer once, and returns the run that has the key. After any
// error but ErrRefused the transfer may have been made. The run may lack its status or its id.
func (c *Client) Send(ctx context.Context, t Transfer, key string) (*reply.Run, error) {
	status, a, err := c.post(ctx, t, key)
	inconclusive := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	switch {
	case status == http.StatusConflict && a.Original != "":
		return &reply.Run{ID: a.Original}, nil
	case a.Name() != "" || (err == nil && a.Status != ""):
		return &a.Run, nil
	case status/100 == 4 && !slices.Contains(inconclusive, status):
		return nil, fmt.Errorf("%w by %w", ErrRefused, err)
	}
	return nil, cmp.Or(err, c.blame(errors.New("its reply names no execution")))
}

// Direct asks the status route, which has the last word on a direct execution.
func (c *Client) Direct(ctx context.Context, id string) (*reply.Run, error) {
	return c.statusOf(ctx, id, true)
}

// Since says how the direct executions since a time stand. One that has failed may have freed its
// idempotency key, which would then pay again, and one that is under way may yet do so.
func (c *Client) Since(ctx context.Context, t time.Time) (mayHaveFailed, underWay bool, err error) {
	runs, missing, err := c.list(ctx, t.Add(-clockSlack))
	for _, r := range runs {
		if r.Direct() && r.Status != "success" {
			mayHaveFailed = true
			underWay = underWay || !r.Settled(c.now())
		}
	}
	return mayHaveFailed || missing > 0, underWay, err
}
