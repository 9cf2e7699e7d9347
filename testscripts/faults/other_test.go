//go:build !unix

package faults

import "testing"

func TestFaults(t *testing.T) { t.Skip("the faults need process groups and ulimit") }
