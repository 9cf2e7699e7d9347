//go:build !unix

package testscripts

import "errors"

func mkfifo(string) error { return errors.ErrUnsupported }
