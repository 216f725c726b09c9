//go:build !linux

package main

import (
	"errors"
	"os/exec"
)

var errNeedsLinux = errors.New("the benchmark needs Linux, to pin processes to cores and read what they use")

func coresOf(int) ([]int, error) { return nil, errNeedsLinux }

func pinSelf(int) error { return errNeedsLinux }

func pinThread(int, int) error { return errNeedsLinux }

func (*rig) startOnGatewayCore(*exec.Cmd) error { return errNeedsLinux }

func raiseFileLimit() error { return errNeedsLinux }

func isInMemory(string) bool { return false }
