//go:build !linux

package probe

import "errors"

var errNotLinux = errors.New("probing needs Linux; run arpflux on a Linux host of that network")

func readLocalPorts() ([]*localPort, error) { return nil, errNotLinux }

func openSystem(Schedule, CMMode) (*system, error) { return nil, errNotLinux }
