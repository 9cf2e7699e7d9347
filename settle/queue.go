package settle

import (
	"sync"
	"sync/atomic"
)

// task is some sibling folders to walk, or a range of the entries of one that is open.
type task struct {
	folders []folder
	depth   int

	job        *job
	start, end int
}

// queue passes tasks between a walk's workers. Each keeps its own stack of
// folders and shares only on demand, so that it reads the index in order and
// seldom takes this lock. Workers are started as there is work for them.
type queue struct {
	start func() // runs another worker

	mu    sync.Mutex
	wake  sync.Cond
	tasks []task
	busy  int
	spare int // how many more workers may be started
	// demand is the idle and spare workers less the queued tasks.
	demand atomic.Int32
}

func (q *queue) begin(first task, workers int, start func()) {
	q.wake.L, q.start = &q.mu, start
	q.tasks, q.busy, q.spare = []task{first}, 1, workers-1
	q.demand.Store(int32(workers - 2))
}

// hungry reports whether a worker would take a task at once.
func (q *queue) hungry() bool { return q.demand.Load() > 0 }

func (q *queue) push(t task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.tasks = append(q.tasks, t)
	if q.demand.Add(-1) < int32(q.spare) && q.spare > 0 {
		q.spare--
		q.busy++
		q.demand.Add(-1) // it will count itself again when it asks
		q.start()
	}
	q.wake.Signal()
}

// poll returns a queued task, if there is one.
func (q *queue) poll() (task, bool) {
	if q.demand.Load() >= 0 {
		return task{}, false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.tasks) == 0 {
		return task{}, false
	}
	q.demand.Add(1)
	return q.pop(), true
}

// wait returns a task for a worker that has none. It reports false when the walk is over.
func (q *queue) wait() (task, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.busy--
	q.demand.Add(1)
	for len(q.tasks) == 0 {
		if q.busy == 0 {
			q.wake.Broadcast()
			return task{}, false
		}
		q.wake.Wait()
	}
	q.busy++
	return q.pop(), true
}

func (q *queue) pop() task {
	last := q.tasks[len(q.tasks)-1]
	q.tasks = q.tasks[:len(q.tasks)-1]
	return last
}
