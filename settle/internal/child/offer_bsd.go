//go:build unix && !linux

package child

import (
	"errors"
	"os"
	"time"
)

// A pipe cannot be read here without taking its data, so an open one is input.
// An empty one first gets closeGrace to close, as its writer may not have run yet.
const canOffer, closeGrace = false, 100 * time.Millisecond

type offer struct{ reader *os.File }

func newOffer(*os.File) (*offer, error) { return nil, errors.ErrUnsupported }
func (*offer) withdraw() StdinUse       { return StdinUse{} }
