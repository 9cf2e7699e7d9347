//go:build linux && (amd64 || arm64)

// Package calls knows which system calls are trapped and what their arguments
// mean, builds the filter from that, and receives and answers notifications.
package calls

import "golang.org/x/sys/unix"

// An Op is what a call does, whichever of its variants is used.
type Op uint8

const (
	Pass Op = iota // not trapped

	Open
	OpenHow // the flags are in a struct open_how
	Creat
	Stat
	Check
	Readlink
	Chdir
	Exec
	List
	Make // a folder, link or node, where nothing may be
	Remove
	Rename
	Link
	Truncate
	SetMode
	SetAttr
	SetTimes

	Bind
	Connect
	SendTo
	SendMsg
	SendMmsg

	Sigaction
	Ptrace
	Signal  // reaches a process by its number
	TryLock // a flock that does not wait

	Mount   // changes what paths mean
	Keyed   // reaches a System V object, unless its key is private
	Opaque  // has effects that no path describes
	Foreign // of another architecture, or newer than the table
)

// An Arg is the position of an argument, counted from 1. Zero means none.
type Arg uint8

// An Operand says which arguments name a file. Without Dir the path starts at
// the working directory. Without Path the file is the descriptor itself.
type Operand struct{ Dir, Path Arg }

// A Call describes a system call.
type Call struct {
	Name     string
	Op       Op
	File, To Operand
	Flags    Arg
	NoFollow bool // a link at the end of File is never followed
}

// newest is the last call that the table's author has judged.
const newest = unix.SYS_RSEQ_SLICE_YIELD

var foreign = Call{Op: Foreign}

// Lookup describes a call of this architecture.
func Lookup(number int) *Call {
	switch {
	case number < 0 || number > newest:
		return &foreign
	case number < len(legacy) && legacy[number].Op != Pass:
		return &legacy[number]
	}
	return &common[number]
}

// The tables are arrays of literals, so that the linker builds them and start-up does not.
var common = [newest + 1]Call{
	unix.SYS_OPENAT:            {Name: "openat", Op: Open, File: Operand{Dir: 1, Path: 2}, Flags: 3},
	unix.SYS_OPENAT2:           {Name: "openat2", Op: OpenHow, File: Operand{Dir: 1, Path: 2}},
	unix.SYS_NEWFSTATAT:        {Name: "newfstatat", Op: Stat, File: Operand{Dir: 1, Path: 2}, Flags: 4},
	unix.SYS_STATX:             {Name: "statx", Op: Stat, File: Operand{Dir: 1, Path: 2}, Flags: 3},
	unix.SYS_GETXATTR:          {Name: "getxattr", Op: Stat, File: Operand{Path: 1}},
	unix.SYS_LGETXATTR:         {Name: "lgetxattr", Op: Stat, File: Operand{Path: 1}, NoFollow: true},
	unix.SYS_GETXATTRAT:        {Name: "getxattrat", Op: Stat, File: Operand{Dir: 1, Path: 2}, Flags: 3},
	unix.SYS_LISTXATTR:         {Name: "listxattr", Op: Stat, File: Operand{Path: 1}},
	unix.SYS_LLISTXATTR:        {Name: "llistxattr", Op: Stat, File: Operand{Path: 1}, NoFollow: true},
	unix.SYS_LISTXATTRAT:       {Name: "listxattrat", Op: Stat, File: Operand{Dir: 1, Path: 2}, Flags: 3},
	unix.SYS_FILE_GETATTR:      {Name: "file_getattr", Op: Stat, File: Operand{Dir: 1, Path: 2}, Flags: 5},
	unix.SYS_FACCESSAT:         {Name: "faccessat", Op: Check, File: Operand{Dir: 1, Path: 2}},
	unix.SYS_FACCESSAT2:        {Name: "faccessat2", Op: Check, File: Operand{Dir: 1, Path: 2}, Flags: 4},
	unix.SYS_STATFS:            {Name: "statfs", Op: Check, File: Operand{Path: 1}},
	unix.SYS_INOTIFY_ADD_WATCH: {Name: "inotify_add_watch", Op: Check, File: Operand{Path: 2}},
	unix.SYS_READLINKAT:        {Name: "readlinkat", Op: Readlink, File: Operand{Dir: 1, Path: 2}, NoFollow: true},
	unix.SYS_CHDIR:             {Name: "chdir", Op: Chdir, File: Operand{Path: 1}},
	unix.SYS_FCHDIR:            {Name: "fchdir", Op: Chdir, File: Operand{Dir: 1}},
	unix.SYS_EXECVE:            {Name: "execve", Op: Exec, File: Operand{Path: 1}},
	unix.SYS_EXECVEAT:          {Name: "execveat", Op: Exec, File: Operand{Dir: 1, Path: 2}, Flags: 5},
	unix.SYS_GETDENTS64:        {Name: "getdents64", Op: List, File: Operand{Dir: 1}},

	unix.SYS_MKDIRAT:       {Name: "mkdirat", Op: Make, File: Operand{Dir: 1, Path: 2}, NoFollow: true},
	unix.SYS_MKNODAT:       {Name: "mknodat", Op: Make, File: Operand{Dir: 1, Path: 2}, NoFollow: true},
	unix.SYS_SYMLINKAT:     {Name: "symlinkat", Op: Make, File: Operand{Dir: 2, Path: 3}, NoFollow: true},
	unix.SYS_UNLINKAT:      {Name: "unlinkat", Op: Remove, File: Operand{Dir: 1, Path: 2}, NoFollow: true},
	unix.SYS_RENAMEAT:      {Name: "renameat", Op: Rename, File: Operand{Dir: 1, Path: 2}, To: Operand{Dir: 3, Path: 4}, NoFollow: true},
	unix.SYS_RENAMEAT2:     {Name: "renameat2", Op: Rename, File: Operand{Dir: 1, Path: 2}, To: Operand{Dir: 3, Path: 4}, Flags: 5, NoFollow: true},
	unix.SYS_LINKAT:        {Name: "linkat", Op: Link, File: Operand{Dir: 1, Path: 2}, To: Operand{Dir: 3, Path: 4}, Flags: 5},
	unix.SYS_TRUNCATE:      {Name: "truncate", Op: Truncate, File: Operand{Path: 1}},
	unix.SYS_FCHMOD:        {Name: "fchmod", Op: SetMode, File: Operand{Dir: 1}},
	unix.SYS_FCHMODAT:      {Name: "fchmodat", Op: SetMode, File: Operand{Dir: 1, Path: 2}},
	unix.SYS_FCHMODAT2:     {Name: "fchmodat2", Op: SetMode, File: Operand{Dir: 1, Path: 2}, Flags: 4},
	unix.SYS_UTIMENSAT:     {Name: "utimensat", Op: SetTimes, File: Operand{Dir: 1, Path: 2}, Flags: 4},
	unix.SYS_FCHOWN:        {Name: "fchown", Op: SetAttr, File: Operand{Dir: 1}},
	unix.SYS_FCHOWNAT:      {Name: "fchownat", Op: SetAttr, File: Operand{Dir: 1, Path: 2}, Flags: 5},
	unix.SYS_SETXATTR:      {Name: "setxattr", Op: SetAttr, File: Operand{Path: 1}},
	unix.SYS_LSETXATTR:     {Name: "lsetxattr", Op: SetAttr, File: Operand{Path: 1}, NoFollow: true},
	unix.SYS_FSETXATTR:     {Name: "fsetxattr", Op: SetAttr, File: Operand{Dir: 1}},
	unix.SYS_SETXATTRAT:    {Name: "setxattrat", Op: SetAttr, File: Operand{Dir: 1, Path: 2}, Flags: 3},
	unix.SYS_REMOVEXATTR:   {Name: "removexattr", Op: SetAttr, File: Operand{Path: 1}},
	unix.SYS_LREMOVEXATTR:  {Name: "lremovexattr", Op: SetAttr, File: Operand{Path: 1}, NoFollow: true},
	unix.SYS_FREMOVEXATTR:  {Name: "fremovexattr", Op: SetAttr, File: Operand{Dir: 1}},
	unix.SYS_REMOVEXATTRAT: {Name: "removexattrat", Op: SetAttr, File: Operand{Dir: 1, Path: 2}, Flags: 3},
	unix.SYS_FILE_SETATTR:  {Name: "file_setattr", Op: SetAttr, File: Operand{Dir: 1, Path: 2}, Flags: 5},

	unix.SYS_BIND:     {Name: "bind", Op: Bind},
	unix.SYS_CONNECT:  {Name: "connect", Op: Connect},
	unix.SYS_SENDTO:   {Name: "sendto", Op: SendTo, Flags: 4},
	unix.SYS_SENDMSG:  {Name: "sendmsg", Op: SendMsg, Flags: 3},
	unix.SYS_SENDMMSG: {Name: "sendmmsg", Op: SendMmsg, Flags: 4},

	unix.SYS_RT_SIGACTION: {Name: "rt_sigaction", Op: Sigaction},
	unix.SYS_PTRACE:       {Name: "ptrace", Op: Ptrace},

	// tgkill is left out: runtimes send it to their own threads all the time, and nothing else does.
	unix.SYS_KILL:            {Name: "kill", Op: Signal},
	unix.SYS_RT_SIGQUEUEINFO: {Name: "rt_sigqueueinfo", Op: Signal},
	unix.SYS_PIDFD_OPEN:      {Name: "pidfd_open", Op: Signal},
	unix.SYS_FLOCK:           {Name: "flock", Op: TryLock, Flags: 2},

	unix.SYS_MOUNT:          {Name: "mount", Op: Mount},
	unix.SYS_UMOUNT2:        {Name: "umount2", Op: Mount},
	unix.SYS_CHROOT:         {Name: "chroot", Op: Mount},
	unix.SYS_PIVOT_ROOT:     {Name: "pivot_root", Op: Mount},
	unix.SYS_SETNS:          {Name: "setns", Op: Mount},
	unix.SYS_OPEN_TREE:      {Name: "open_tree", Op: Mount},
	unix.SYS_OPEN_TREE_ATTR: {Name: "open_tree_attr", Op: Mount},
	unix.SYS_MOVE_MOUNT:     {Name: "move_mount", Op: Mount},
	unix.SYS_FSOPEN:         {Name: "fsopen", Op: Mount},
	unix.SYS_FSMOUNT:        {Name: "fsmount", Op: Mount},
	unix.SYS_FSPICK:         {Name: "fspick", Op: Mount},
	unix.SYS_MOUNT_SETATTR:  {Name: "mount_setattr", Op: Mount},

	unix.SYS_SHMGET: {Name: "shmget", Op: Keyed},
	unix.SYS_SEMGET: {Name: "semget", Op: Keyed},
	unix.SYS_MSGGET: {Name: "msgget", Op: Keyed},

	unix.SYS_NAME_TO_HANDLE_AT: {Name: "name_to_handle_at", Op: Opaque},
	unix.SYS_OPEN_BY_HANDLE_AT: {Name: "open_by_handle_at", Op: Opaque},
	unix.SYS_PIDFD_GETFD:       {Name: "pidfd_getfd", Op: Opaque},
	unix.SYS_MQ_OPEN:           {Name: "mq_open", Op: Opaque},
	unix.SYS_MQ_UNLINK:         {Name: "mq_unlink", Op: Opaque},
	unix.SYS_FANOTIFY_MARK:     {Name: "fanotify_mark", Op: Opaque},
	unix.SYS_IO_URING_ENTER:    {Name: "io_uring_enter", Op: Opaque},
	unix.SYS_ACCT:              {Name: "acct", Op: Opaque},
	unix.SYS_SWAPON:            {Name: "swapon", Op: Opaque},
	unix.SYS_SWAPOFF:           {Name: "swapoff", Op: Opaque},
	unix.SYS_QUOTACTL:          {Name: "quotactl", Op: Opaque},
	unix.SYS_BPF:               {Name: "bpf", Op: Opaque},
}
