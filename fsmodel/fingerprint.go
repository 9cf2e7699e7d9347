package fsmodel

import (
	"hash/maphash"
	"math/bits"
	"syscall"
	"time"
)

// A fingerprint stands for a state. Among ten million states, the chance that
// any two share one is about three in a million.
type fingerprint uint64

var fingerprintSeed = maphash.MakeSeed()

func (h *fingerprint) add(words ...uint64) {
	const oddA, oddB = 0x9e3779b97f4a7c15, 0xd1342543de82ef95
	state := uint64(*h)
	for _, word := range words {
		high, low := bits.Mul64((state+oddA)^word, oddB)
		state = high ^ low
	}
	*h = fingerprint(state)
}

func (h *fingerprint) addBytes(b []byte)  { h.add(maphash.Bytes(fingerprintSeed, b)) }
func (h *fingerprint) addString(s string) { h.add(maphash.String(fingerprintSeed, s)) }
func (h *fingerprint) addTime(t time.Time) {
	h.add(uint64(t.Unix()), uint64(t.Nanosecond()))
}

func (h *fingerprint) addError(err error) {
	switch err := err.(type) {
	case nil:
		h.add(0)
	case syscall.Errno:
		h.add(uint64(err))
	default:
		h.addString(err.Error())
	}
}

func (h *fingerprint) addAttrs(a *attrs) {
	h.add(uint64(a.size), uint64(a.mode), a.device, a.inode, a.sequence, a.links)
	h.addTime(a.mtime)
	h.addTime(a.ctime)
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// fingerprint covers everything that a later call could depend on, but for which
// files the subject has open. That follows from the answers that it has had.
func (w *world) fingerprint() fingerprint {
	var h fingerprint
	h.add(uint64(w.elapsed), uint64(w.stepped), uint64(w.bootAt), w.boots, uint64(w.floor), uint64(max(w.ahead, w.elapsed)))
	for _, m := range w.mounts {
		h.add(m.instance, m.lastNumber, uint64(len(m.freeNumbers)))
		h.add(m.freeNumbers...)
	}
	if w.watching.on {
		w.watching.addTo(&h)
	}
	for _, p := range w.pending {
		h.addString(string(p.action))
		h.add(uint64(p.slot))
		h.addBytes(p.data)
	}
	for _, n := range w.nodes {
		if n.live {
			h.add(uint64(w.nodeFingerprint(n)))
		}
	}
	return h
}

func (w *world) nodeFingerprint(n *node) (h fingerprint) {
	flags := bit(n.dirty) | bit(n.pageWritable)<<1 | bit(n.queried)<<2 | bit(n.own)<<3 | bit(n.written)<<4 | bit(n.timesOwed)<<5
	users := uint64(n.mappings)<<32 | uint64(n.writesBegun)<<16
	if !n.own && !n.mode.IsDir() {
		users |= uint64(n.opens) // an edit frees an input's inode only if it is not open
	}
	h.add(uint64(n.slot)<<32|uint64(n.mount), n.number, uint64(n.mode)<<32|flags, users, n.changes)
	h.addTime(n.mtime)
	h.addTime(n.ctime)
	h.addBytes(n.data)
	for _, e := range n.entries {
		if !w.nodes[e.slot].randomName {
			h.addString(e.name)
		}
		h.add(uint64(e.slot))
	}
	if n.dirty {
		h.add(uint64(n.dirtySince))
		h.addBytes(n.durable)
	}
	if n.watch.id != 0 {
		h.add(uint64(n.watch.id), bit(n.watch.onOpen))
	}
	if n.cached != nil {
		h.addAttrs(&n.cached.attrs)
		h.add(uint64(n.cached.until))
	}
	return h
}
