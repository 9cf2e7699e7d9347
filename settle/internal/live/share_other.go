//go:build !linux

package live

// claims are never made, since only Linux has watches of its own.
type claims struct{}

func openClaims() *claims     { return nil }
func (*claims) close()        {}
func (*claims) takeOne() bool { return false }
