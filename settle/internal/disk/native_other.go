//go:build !linux

package disk

// Native returns this operating system's back end.
func Native() FS { return Portable() }
