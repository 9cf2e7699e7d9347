//go:build !unix && !windows

package mapping

import (
	"errors"
	"os"
)

func mapFirstByte(*os.File) (first *byte, unmap func() error, err error) {
	return nil, nil, errors.ErrUnsupported
}
