package fsmodel

// memoSize bounds a search's memory. Forgetting a state only means exploring it again.
const memoSize = 1 << 17

// A memo keeps at least the last memoSize values put in it.
type memo[V any] struct{ recent, older map[fingerprint]V }

func (m *memo[V]) get(key fingerprint) (V, bool) {
	value, ok := m.recent[key]
	if !ok {
		value, ok = m.older[key]
	}
	return value, ok
}

func (m *memo[V]) put(key fingerprint, value V) {
	if len(m.recent) >= memoSize {
		clear(m.older)
		m.recent, m.older = m.older, m.recent
	}
	if m.recent == nil {
		m.recent = make(map[fingerprint]V)
	}
	m.recent[key] = value
}
