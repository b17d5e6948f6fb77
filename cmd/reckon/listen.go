package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	"github.com/reckon/reckon/internal/render/report"
)

// listen puts a bare port on loopback, so that serving the network has to be asked for.
// It also returns the host as it was given.
func listen(address string) (listener net.Listener, host string, err error) {
	if _, err := strconv.ParseUint(address, 10, 64); err == nil {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, "", errors.New("--listen: give a port, or a host and a port, such as 127.0.0.1:8931")
	}
	if listener, err = net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)); err != nil {
		return nil, "", fmt.Errorf("--listen: %w", err)
	}
	return listener, host, nil
}

// announce is a server's result: the URL at which it is ready.
func announce(url string, asJSON bool) error {
	if asJSON {
		return report.WriteValue(os.Stdout, map[string]any{"version": report.Version, "url": url})
	}
	_, err := fmt.Println(url)
	return err
}
