package child

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// family is a job object that holds a command and all that it starts.
type family struct{ job windows.Handle }

func newFamily(pid int, _ []string) *family {
	job, _ := windows.CreateJobObject(nil, nil)
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK // or starting a daemon would fail
	windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid)); err == nil {
		windows.AssignProcessToJobObject(job, process)
		windows.CloseHandle(process)
	}
	return &family{job}
}

// signal ends them all, since Windows has nothing gentler. It reports whether any is left.
func (f *family) signal(caught os.Signal) bool {
	if caught != probe {
		windows.TerminateJobObject(f.job, 1)
	}
	var accounting struct {
		_               [4]int64
		_, _, active, _ uint32
	}
	windows.QueryInformationJobObject(f.job, windows.JobObjectBasicAccountingInformation, uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return accounting.active > 0
}

func (*family) forget(int) {}

func (*family) forgetOutputs() {}

func (f *family) close() { windows.CloseHandle(f.job) }

func writesTo(int, []string) bool { return false }
func reads(int, string) bool      { return false }
func listProcesses() map[int]int  { return nil }

// NameOf is empty, since the system does not tell.
func NameOf(*os.File) string { return "" }
