// Package fsmodel finds the clock bugs that make a file cache go stale. They
// hide from ordinary tests because they need an edit inside one tick of the
// filesystem's clock.
//
// [FS] is an in-memory afero.Fs with inodes, change times, mounts and a clock
// that the test owns. A [Profile] says how a mount stamps its files, and a
// [Hook] injects faults.
//
// [Check] runs a cache on that filesystem. Before each call that the cache
// makes, it tries a tick, an edit and a crash, in every combination within its
// [Bounds]. Once the edits stop, a run with the state that the cache kept must
// give the same output as a run with none.
//
// The model leaves out permissions, access times and cached directory lookups.
// A crash loses file data but no metadata, as on a journalling filesystem.
package fsmodel
