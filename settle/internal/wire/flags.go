package wire

import "encoding/binary"

// AppendFlags appends some flags as one number. The first is its lowest bit.
func AppendFlags(data []byte, flags ...bool) []byte {
	var bits uint64
	for i, set := range flags {
		if set {
			bits |= 1 << i
		}
	}
	return binary.AppendUvarint(data, bits)
}

// Flags reads what AppendFlags wrote.
func (r *Reader) Flags(flags ...*bool) {
	bits := r.Uint(1<<len(flags) - 1)
	for i, flag := range flags {
		*flag = bits>>i&1 != 0
	}
}
