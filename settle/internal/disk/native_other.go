//go:build !linux && !darwin && !windows

package disk

// Native returns this operating system's back end.
func Native() FS { return Portable() }
