package main

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strings"
)

// publicURL is the address at which people reach Sluice, with no slash at its end.
type publicURL string

// UnmarshalText is called by kong.
func (u *publicURL) UnmarshalText(text []byte) error {
	address := strings.TrimRight(strings.TrimSpace(string(text)), "/")
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || !strings.EqualFold(address, parsed.Scheme+"://"+parsed.Host) {
		return errors.New("must be a scheme and a host with no path, such as https://chat.example.com")
	}
	*u = publicURL(parsed.String())
	return nil
}

// or falls back on the address that the server listens on.
func (u publicURL) or(listener net.TCPAddr) string { return cmp.Or(string(u), localURL(listener)) }
