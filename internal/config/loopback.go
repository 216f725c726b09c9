package config

import "net"

// IsLoopback reports whether a host is this machine, the only one that is sent secrets without TLS.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
