package cache

import "encoding/binary"

// cursor reads a field at a time. Once the data runs out it gives zeros, and short is set.
type cursor struct {
	data  []byte
	short bool
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.data, c.short = nil, true
		return nil
	}
	taken := c.data[:n:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) number() uint64 {
	value, n := binary.Uvarint(c.data)
	if n <= 0 {
		c.data, c.short = nil, true
		return 0
	}
	c.data = c.data[n:]
	return value
}

func (c *cursor) sized() []byte { return c.take(c.number()) }

// digest points into the data.
func (c *cursor) digest() *[32]byte {
	if taken := c.take(32); taken != nil {
		return (*[32]byte)(taken)
	}
	return (*[32]byte)(&absent)
}

func (c *cursor) int64() int64 {
	if taken := c.take(8); taken != nil {
		return int64(le.Uint64(taken))
	}
	return 0
}
