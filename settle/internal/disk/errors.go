package disk

import "syscall"

var errNotDir error = syscall.ENOTDIR
