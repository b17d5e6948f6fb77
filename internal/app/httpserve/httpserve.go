// Package httpserve runs an HTTP server with limits on slow callers, and stops it cleanly.
package httpserve

import (
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"strings"
	"time"
)

// partingPatience is how long requests are given to finish.
const partingPatience = 5 * time.Second

// Run serves until ctx ends. complain is told of faulty connections.
func Run(ctx context.Context, listener net.Listener, handler http.Handler, complain func(string)) error {
	server := &http.Server{
		Handler:           handler,
		ErrorLog:          log.New(logWriter(complain), "", 0),
		MaxHeaderBytes:    16 << 10,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingPatience)
	defer cancel()
	if err := server.Shutdown(parting); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

type logWriter func(string)

func (w logWriter) Write(text []byte) (int, error) {
	w(strings.TrimSpace(string(text)))
	return len(text), nil
}
