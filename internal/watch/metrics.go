package watch

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reckon/reckon/internal/reconcile/risk"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// metrics has the counters, and reads the gauges at each scrape.
type metrics struct {
	watcher                  *Watcher
	alerts, deliveries, jobs *prometheus.CounterVec
	duration                 prometheus.Histogram
	handler                  http.Handler
}

func newMetrics(w *Watcher) *metrics {
	registry := prometheus.NewRegistry()
	counter := func(name, help, label string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	m := &metrics{
		watcher:    w,
		handler:    promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		alerts:     counter("reckon_alerts_total", "Alerts raised.", "kind"),
		deliveries: counter("reckon_deliveries_total", "Requests to receivers.", "outcome"),
		jobs:       counter("reckon_jobs_total", "Investigations ended.", "state"),
		duration: promauto.With(registry).NewHistogram(prometheus.HistogramOpts{
			Name:    "reckon_investigation_seconds",
			Help:    "How long the attempt that gave a report took.",
			Buckets: prometheus.ExponentialBuckets(0.05, 2, 12),
		}),
	}
	process := collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})
	registry.MustRegister(m, collectors.NewGoCollector(), process)
	return m
}

// Describe says nothing, which lets Collect give whatever there is.
func (*metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(to chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		desc := prometheus.NewDesc("reckon_"+name, help, nil, labels)
		if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value); err == nil {
			to <- metric
		}
	}
	s := m.watcher.engine.Snapshot()
	status := m.watcher.refreshStatus()
	gauge("lag_blocks", "The most blocks by which a sweep trails its chain's head.", float64(status.Lag), nil)
	gauge("jobs_queued", "Investigations that are waiting or running.", float64(status.Queued), nil)
	gauge("outbox_pending", "Alerts and triggers that some receiver has yet to take.", float64(status.Undelivered), nil)
	gauge("divergences_open", "Divergences that nobody has acknowledged.", float64(s.Open), nil)
	for _, v := range reconcile.Verdicts() {
		labels := prometheus.Labels{"verdict": string(v)}
		gauge("executions", "Executions held, by verdict.", float64(s.Summary.Verdicts[v]), labels)
	}
	for i, ep := range s.Endpoints {
		labels := prometheus.Labels{"endpoint": ep.Name, "place": fmt.Sprint(i + 1)}
		var up float64
		if ep.Up {
			up = 1
		}
		gauge("endpoint_up", "Whether the endpoint answered when last asked.", up, labels)
		gauge("head_block", "The endpoint's latest block.", float64(ep.Head), labels)
	}
	for _, w := range s.Standings {
		wallet := func(name, value string) prometheus.Labels {
			return prometheus.Labels{"chain_id": fmt.Sprint(w.ChainID), "wallet": show.Hex(w.Address), name: value}
		}
		for _, held := range w.Holdings {
			labels := wallet("asset", show.Asset(held.Asset))
			labels["symbol"] = held.Symbol
			gauge("balance", "The wallet's balance in whole units, as last read.", held.Units(), labels)
		}
		open := map[risk.Kind]float64{}
		for _, r := range s.OpenRisks() {
			if r.ChainID == w.ChainID && r.Agent == w.Address {
				open[r.Kind]++
			}
		}
		for _, kind := range risk.Kinds {
			gauge("risks_open", "Risks that nobody has acknowledged.", open[kind], wallet("kind", string(kind)))
		}
	}
	for _, c := range s.Sweeps {
		if c.Span != nil {
			labels := prometheus.Labels{"chain_id": fmt.Sprint(c.ChainID), "wallet": show.Hex(c.Agent)}
			gauge("swept_block", "The last block searched for the wallet's actions.", float64(c.Span.To), labels)
		}
	}
}
