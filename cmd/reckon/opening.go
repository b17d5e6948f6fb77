package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile/record"
)

// noteOpening lets ack, report and a bare reckon find the records, and judge them alike.
func noteOpening(c *config.Config, o engine.Options, s *engine.Snapshot) {
	if len(o.Records) == 0 || slices.Contains(o.Records, record.Stdin) {
		return
	}
	opening := store.Opening{
		Agents:  o.Policy.Agents,
		ChainID: o.Pool.ChainID,
		Strict:  o.Policy.Strict,
		Map:     c.Reading.Map,
		Dates:   c.Reading.Dates,
	}
	if o.Acks != "" {
		opening.Acks, _ = filepath.Abs(o.Acks) // with no path, it is not recalled
	}
	for _, path := range c.ABI {
		// A pipe cannot be read again.
		if info, err := os.Stat(path); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
			whole, _ := filepath.Abs(path) // it was found from the working folder
			opening.ABI = append(opening.ABI, whole)
		}
	}
	if c.Reading.Zone != nil {
		opening.Zone = c.Reading.Zone.String()
	}
	if err := o.Store.NoteOpening(s.Sources[len(o.Feeds):], opening); err != nil {
		warn("cannot note the record as the last opened: " + err.Error())
	}
}

// recallOpening fills in the settings that were not given.
func recallOpening(cmd *cobra.Command, c *config.Config, s *store.Store, path string) {
	source, _ := filepath.Abs(path) // with no path, nothing is recalled
	last, err := s.LastOpening(source)
	if err != nil {
		warn("cannot read how the record was last opened: " + err.Error())
	}
	if len(c.Policy.Agents) == 0 {
		c.Policy.Agents = last.Agents
	}
	if len(c.Reading.Map) == 0 {
		c.Reading.Map = last.Map
	}
	if zone, err := config.Zone(last.Zone); c.Reading.Zone == nil && last.Zone != "" && err == nil {
		c.Reading.Zone = zone
	}
	unread := slices.DeleteFunc(last.ABI, func(path string) bool { return slices.Contains(c.ABI, path) })
	if !cmd.Flags().Changed("abi") && len(unread) > 0 {
		if err := c.UseABI(append(unread, c.ABI...)); err != nil {
			warn("it was last opened with --abi, but " + err.Error())
		}
	}
	c.ChainID = cmp.Or(c.ChainID, last.ChainID)
	c.Reading.Dates = cmp.Or(c.Reading.Dates, last.Dates)
	if !cmd.Flags().Changed("acks") {
		c.Acks = cmp.Or(c.Acks, last.Acks)
	}
	c.Policy.Strict = c.Policy.Strict || (last.Strict && !cmd.Flags().Changed("strict"))
}

// adoptWatched takes the wallets of a running watcher that has no record, and reports whether there is one.
func adoptWatched(c *config.Config, s *store.Store) bool {
	w, _ := s.Watcher() // the console reports a store that cannot be read
	if !w.Running(time.Now()) || len(w.Wallets) == 0 || (len(c.Endpoints) == 0 && c.ChainID == 0) {
		return false
	}
	if len(c.Policy.Agents) == 0 {
		c.Policy.Agents = w.Wallets
	}
	return true
}
