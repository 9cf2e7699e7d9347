package statefile

import (
	"reflect"

	"golang.org/x/sys/unix"
)

// newBuffer asks for huge pages, since a fault for each small one costs more than
// the copy that fills it. They must be aligned, and the slack is never touched.
func newBuffer(size int) []byte {
	const hugePage = 2 << 20
	if size < hugePage/4 {
		return make([]byte, size)
	}
	space := make([]byte, size+2*hugePage)
	buffer := space[-reflect.ValueOf(space).Pointer()%hugePage:][:size+(-size&(hugePage-1))]
	unix.Madvise(buffer, unix.MADV_HUGEPAGE) // only a hint
	return buffer[:size:size]
}
