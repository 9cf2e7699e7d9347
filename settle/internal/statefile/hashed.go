package statefile

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Hashed is the prefix of some files, each of which is named after the hash of a key.
type Hashed string

// Name returns the name for a key.
func (prefix Hashed) Name(key string) string {
	sum := sha256.Sum256([]byte(key))
	return string(prefix) + hex.EncodeToString(sum[:16])
}

// Has reports whether Name could have given a name.
func (prefix Hashed) Has(name string) bool {
	digits, ok := strings.CutPrefix(name, string(prefix))
	sum, err := hex.DecodeString(digits)
	return ok && err == nil && len(sum) == 16
}
