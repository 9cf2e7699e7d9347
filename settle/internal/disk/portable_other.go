//go:build !unix

package disk

import "io/fs"

const portableReadFlags = 0

// portableWritable cannot tell without writing. A failed write costs only speed.
func portableWritable(string) bool { return true }

func addSystemFields(*Stat, fs.FileInfo) {}
