//go:build !linux || !(amd64 || arm64)

package audit

import "os"

type stalledWrite struct {
	finish func() error
}

func stallWrite(*os.File, []byte) (*stalledWrite, error) {
	return nil, unstageable("holding a write needs userfaultfd on 64-bit Linux")
}
