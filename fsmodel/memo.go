package fsmodel

import "cmp"

// These bound a search's memory. Forgetting a state means exploring it again, and
// all that follows it, so a memo that is too small makes a long search an endless one.
const (
	memoSize = 1 << 20
	// The moments after a schedule's last event outnumber all other states, cost one run
	// to explore again, and are met again soon or never. This many fit in a CPU's cache.
	lastEventMemoSize = 1 << 14
)

// A memo keeps at least the last size values that were put in it or found.
type memo[V any] struct {
	size          int // zero means memoSize
	recent, older map[fingerprint]V
}

func (m *memo[V]) get(key fingerprint) (V, bool) {
	value, ok := m.recent[key]
	if !ok {
		if value, ok = m.older[key]; ok {
			m.put(key, value)
		}
	}
	return value, ok
}

func (m *memo[V]) put(key fingerprint, value V) {
	if len(m.recent) >= cmp.Or(m.size, memoSize) {
		clear(m.older)
		m.recent, m.older = m.older, m.recent
	}
	if m.recent == nil {
		m.recent = make(map[fingerprint]V)
	}
	m.recent[key] = value
}
