package settle

import (
	"sync"
	"sync/atomic"
)

// task is a folder to open, or a range of the entries of one that is open.
type task struct {
	folder *folder
	depth  int

	job        *job
	start, end int
}

// queue shares out a walk's tasks, and starts workers only as there is work for them.
type queue struct {
	start func() // runs another worker
	spare int    // how many more may be started

	mu      sync.Mutex
	wake    sync.Cond
	folders []task
	ranges  []task // taken first, since each holds its folder open
	busy    int
	idle    atomic.Int32
}

// hungry reports whether a worker has nothing to do.
func (q *queue) hungry() bool { return q.idle.Load() > 0 }

func (q *queue) pushFolders(folders []folder, depth int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i := len(folders) - 1; i >= 0; i-- {
		q.folders = append(q.folders, task{folder: &folders[i], depth: depth})
		q.offer()
	}
}

func (q *queue) pushRange(t task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ranges = append(q.ranges, t)
	q.offer()
}

func (q *queue) offer() {
	if q.hungry() {
		q.wake.Signal()
	} else if q.spare > 0 {
		q.spare--
		q.busy++
		q.start()
	}
}

// next ends the caller's task and waits for another. It reports false when the walk is over.
func (q *queue) next() (task, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.busy--
	for {
		for _, stack := range [...]*[]task{&q.ranges, &q.folders} {
			if last := len(*stack) - 1; last >= 0 {
				t := (*stack)[last]
				*stack = (*stack)[:last]
				q.busy++
				return t, true
			}
		}
		if q.busy == 0 {
			q.wake.Broadcast()
			return task{}, false
		}
		q.idle.Add(1)
		q.wake.Wait()
		q.idle.Add(-1)
	}
}
