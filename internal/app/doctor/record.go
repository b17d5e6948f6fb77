package doctor

import (
	"cmp"
	"fmt"
	"time"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// examineRecord notes in needs each chain that the record uses, with its oldest time.
func examineRecord(path string, conf *config.Config, needs map[uint64]time.Time) []Check {
	c := checks{subject: "record " + path}
	feed, err := engine.OpenRecord(path, conf.Reading, func() {})
	if err == nil {
		defer feed.Close()
		err = feed.ReadAll()
	}
	if err != nil {
		c.add(problem, "file", err.Error(), "name a readable record, or a flight log's folder")
		return c.list
	}
	file := feed.Held()
	c.addReading(file)
	c.addOmissions(file.Executions, conf)
	for _, e := range file.Executions {
		id := cmp.Or(e.ChainID, conf.ChainID)
		if oldest := needs[id]; oldest.IsZero() || (!e.Time.IsZero() && e.Time.Before(oldest)) {
			needs[id] = e.Time
		}
	}
	return c.list
}

// addReading shows how a record was read.
func (c *checks) addReading(file *record.Record) {
	account := file.Account()
	if account.Format != "" {
		c.ok("format", "%s", account.Format)
	}
	c.ok("executions", "%s", show.Number(len(file.Executions)))
	level := fine
	if account.Read < account.Hashes {
		level = warning
	}
	c.add(level, "hashes", fmt.Sprintf("%s of %s read", show.Number(account.Read), show.Number(account.Hashes)), "")
	if account.PassedOver > 0 {
		c.ok("passed over", "%s with no transaction", show.Count(account.PassedOver, "line"))
	}
	for _, sample := range account.Samples {
		c.ok("sample", "line %d, %s: %s", sample.Line, sample.As, sample.Text)
	}
	if n := len(file.Rejected); n > 0 {
		first := file.Rejected[0]
		text := fmt.Sprintf("%s rejected; line %d: %s", show.Number(n), first.Line, first.Reason)
		c.add(problem, "lines", text, "mend them; reckon check --all lists each")
	}
	for _, note := range account.Warnings {
		c.add(warning, "reading", note, "docs/records.md has the options")
	}
}

// addOmissions says what cannot be checked because the executions lack it.
func (c *checks) addOmissions(executions []*reconcile.Execution, conf *config.Config) {
	var noAgent, noTime int
	for _, e := range executions {
		if len(conf.Policy.AgentsOf(e)) == 0 {
			noAgent++
		}
		if e.Time.IsZero() {
			noTime++
		}
	}
	if noAgent > 0 {
		text := show.Count(noAgent, "execution") + " with none, so attribution is skipped"
		c.add(warning, "agents", text, `pass --agent ADDRESS, or write "agent" in each line`)
	}
	if noTime > 0 {
		text := show.Count(noTime, "execution") + " with none, so no grace period and no search by claim"
		c.add(warning, "times", text, `write "time" in each line`)
	}
}
