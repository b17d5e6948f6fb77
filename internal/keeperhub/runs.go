package keeperhub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/keeperhub/reply"
)

const (
	pageSize = 100
	// maxPage is the last that the page parameter reaches.
	maxPage = 200
	// asksForMissing is how often both status routes must answer 404, as they do for a moment after submitting.
	asksForMissing = 3
	pollInterval   = 2 * time.Second
)

// Wallet is the organisation's, or zero.
func (c *Client) Wallet(ctx context.Context) (common.Address, error) {
	var user struct {
		Wallet string `json:"walletAddress"`
	}
	if _, err := c.get(ctx, "/api/user", nil, &user); err != nil || !common.IsHexAddress(user.Wallet) {
		return common.Address{}, err
	}
	return common.HexToAddress(user.Wallet), nil
}

type page struct {
	Runs  []*reply.Run `json:"runs"`
	Next  string       `json:"nextCursor"`
	Total int          `json:"total"`
}

// between is always a custom range: any other reaches back 30 days at most, and one that is not known means 24 hours.
func between(from, to time.Time) url.Values {
	const layout = "2006-01-02T15:04:05.000Z"
	return url.Values{
		"range":       {"custom"},
		"customStart": {from.UTC().Format(layout)},
		"customEnd":   {to.UTC().Format(layout)},
		"limit":       {strconv.Itoa(pageSize)},
	}
}

// list returns the runs started since a time, oldest first, and how many more KeeperHub counts than it gave.
func (c *Client) list(ctx context.Context, since time.Time) (runs []*reply.Run, missing int, err error) {
	seen := map[string]bool{}
	fetch := func(query url.Values) (p page, fresh int, err error) {
		if _, err = c.get(ctx, "/api/analytics/runs", query, &p); err == nil && p.Runs == nil {
			err = fmt.Errorf("%s lists no runs, not even none: check --url", c.base.Host)
		}
		p.Runs = slices.DeleteFunc(p.Runs, func(r *reply.Run) bool { return r == nil || r.ID == "" })
		for _, r := range p.Runs {
			if !seen[r.ID] {
				seen[r.ID] = true
				runs = append(runs, r)
				fresh = fresh + 1
			}
		}
		return p, fresh, err
	}
	// The end is in the future, in case this machine's clock is slow.
	query, total := between(since, c.now().Add(24*time.Hour)), 0
	var edges []time.Time
	for {
		p, fresh, err := fetch(query)
		if err != nil {
			return nil, 0, err
		}
		total = max(total, p.Total)
		if p.Next == "" || fresh == 0 {
			break
		}
		query.Set("cursor", p.Next)
		edges = append(edges, p.Runs[len(p.Runs)-1].StartedAt.Time)
	}
	// The cursor passes over runs that started in the same millisecond as a page's last.
	for _, edge := range edges {
		query := between(edge.Add(-time.Millisecond), edge.Add(time.Millisecond))
		for number, more := 1, true; more && number <= maxPage && (len(runs) < total || total == 0); number++ {
			query.Set("page", strconv.Itoa(number))
			p, _, err := fetch(query)
			if err != nil {
				return nil, 0, err
			}
			more = len(p.Runs) > 0 && p.Next != ""
		}
	}
	slices.Reverse(runs)
	slices.SortStableFunc(runs, func(a, b *reply.Run) int { return a.StartedAt.Compare(b.StartedAt.Time) })
	return runs, max(0, total-len(runs)), nil
}

// status asks both routes, the likelier first, since an id does not show its kind and each answers 404 for the other's.
func (c *Client) status(ctx context.Context, id string, direct bool) (*reply.Run, error) {
	for ask := 1; ; ask++ {
		for _, direct := range []bool{direct, !direct} {
			if run, err := c.statusOf(ctx, id, direct); !errors.Is(err, errNotFound) {
				return run, err
			}
		}
		if ask == asksForMissing || !c.sleep(ctx, pollInterval) {
			return nil, cmp.Or(ctx.Err(), errNotFound)
		}
	}
}

func (c *Client) statusOf(ctx context.Context, id string, direct bool) (*reply.Run, error) {
	path, run := "/api/workflows/executions/", &reply.Run{ID: id, Source: "workflow"}
	if direct {
		path, run = "/api/execute/", &reply.Run{ID: id}
	}
	header, err := c.get(ctx, path+url.PathEscape(id)+"/status", nil, run)
	if err != nil {
		return nil, err
	}
	if hint, err := strconv.ParseFloat(header.Get("X-Poll-Interval-Hint"), 64); err == nil {
		run.PollHint = &hint
	}
	if direct {
		run.CreatedAt.Time = cmp.Or(run.CreatedAt.Time, run.CompletedAt.Time, c.now().UTC())
	}
	return run, nil
}

// addLogs adds a workflow run's steps and its trace, which no other route gives for a green run.
func (c *Client) addLogs(ctx context.Context, run *reply.Run) error {
	var answer struct {
		Execution reply.Run   `json:"execution"`
		Logs      []reply.Log `json:"logs"`
	}
	path := "/api/workflows/executions/" + url.PathEscape(run.Name()) + "/logs"
	if _, err := c.get(ctx, path, nil, &answer); err != nil && !errors.Is(err, errNotFound) {
		return err
	}
	row := answer.Execution
	run.Logs, run.Trace = answer.Logs, row.Trace
	run.WorkflowID = cmp.Or(run.WorkflowID, row.WorkflowID)
	run.StartedAt = cmp.Or(run.StartedAt, row.StartedAt)
	run.CompletedAt = cmp.Or(run.CompletedAt, row.CompletedAt)
	run.Error = cmp.Or(run.Error, row.Error)
	run.GasUsed = cmp.Or(run.GasUsed, row.GasUsed)
	return nil
}

// workflow is nil for one that was deleted.
func (c *Client) workflow(ctx context.Context, id string) (w *reply.Workflow, err error) {
	if _, err = c.get(ctx, "/api/workflows/"+url.PathEscape(id), nil, &w); errors.Is(err, errNotFound) {
		return nil, nil
	}
	return w, err
}
