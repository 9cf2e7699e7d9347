package environ

import (
	"slices"
	"strings"
	"testing"
)

// The table of known tools has values taken apart. That never changes what a command gets, nor hides a definition from the key.
func FuzzKnownVariables(f *testing.F) {
	f.Add("-k -j4 --jobserver-auth=3,4 -- A=b\\ -j2", "/tmp/xfs-1")
	f.Add(" --jobserver-auth=fifo:/tmp/GMfifo1", "")
	f.Fuzz(func(t *testing.T, flags, shims string) {
		if strings.Contains(flags+shims, "\x00") {
			t.Skip("no variable holds a NUL")
		}
		with := func(flags string) Environment {
			return Policy{}.Apply([]string{"MAKEFLAGS=" + flags, "BERRY_BIN_FOLDER=" + shims}, "/")
		}
		got := with(flags)
		if passed, _ := got.Lookup("MAKEFLAGS"); passed != flags {
			t.Errorf("passed %q", passed)
		}
		if server := got.Jobserver(); !strings.Contains(flags, server.FIFO) || len(server.Descriptors)%2 != 0 {
			t.Errorf("jobserver %+v", server)
		}
		if slices.Equal(with(flags+" -- -j1").Key(false), with(flags+" -- -j2").Key(false)) {
			t.Error("a word after -- is not keyed")
		}
	})
}
