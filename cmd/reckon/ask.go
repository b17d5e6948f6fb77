package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/forensics/analyst"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/llm"
	"github.com/reckon/reckon/internal/render/tradereport"
)

// investigateAndAsk writes the report even if the model gives no answer, and then exits 3.
func investigateAndAsk(
	ctx context.Context, c *config.Config, inv *investigator.Investigator, q investigator.Inquiry,
	question string, asJSON bool,
) error {
	if strings.TrimSpace(question) == "" {
		return errors.New(`--ask takes a question, such as "who gained from this trade?"`)
	}
	api, err := llm.NewAPI(c.Model)
	if err != nil {
		return fmt.Errorf("--ask: %w", err)
	}
	return withInvestigation(ctx, c, inv, q, func(r *forensics.Report) error {
		answered := tradereport.Answered{Report: *r}
		a := analyst.New(api, r, func(ctx context.Context) (*forensics.Lab, error) { return inv.OpenLab(ctx, q, r) })
		answer, failure := a.Ask(ctx, question, func(p analyst.Progress) {
			answered.Trail = p.Trail
			showStatus(c, p.Doing+"…")
		})
		showStatus(c, "")
		if failure == nil {
			answered.Analyst = &answer
		} else if ctx.Err() != nil {
			return failure
		}
		withCalls := struct {
			tradereport.Answered
			RPCCalls int64 `json:"rpcCalls"`
		}{answered, inv.Pool.Usage().Calls}
		if err := write(c, asJSON, withCalls, answered.Lines); err != nil {
			return err
		}
		return unchecked(ctx, failure)
	})
}
