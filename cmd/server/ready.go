package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"
)

// readyCommand is the health check of an image that has no shell and no curl.
type readyCommand struct {
	listenSetting `embed:""`
}

// listenSetting is how a command finds the server on its own machine.
type listenSetting struct {
	Listen string `env:"SLUICE_LISTEN" default:"127.0.0.1:8080" help:"Address that the server listens on."`
}

func (l listenSetting) serverURL() (string, error) {
	address, err := net.ResolveTCPAddr("tcp", l.Listen)
	if err != nil {
		return "", fmt.Errorf("SLUICE_LISTEN: %w", err)
	}
	return localURL(*address), nil
}

func (c *readyCommand) Run(ctx context.Context) error {
	server, err := c.serverURL()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server+"/readyz", nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("not ready: %s", response.Status)
	}
	return nil
}

// localURL is how this machine reaches a listener.
func localURL(address net.TCPAddr) string {
	if address.IP == nil || address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}
