package sdk

import (
	"syscall"
	"time"
	"unsafe"
)

var getProcessMemoryInfo = syscall.NewLazyDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")

// resourceUsage gives this process's CPU time and peak resident memory.
func resourceUsage() (cpu time.Duration, peakBytes int64, err error) {
	self, _ := syscall.GetCurrentProcess() // It is a constant.
	var created, exited, kernel, user syscall.Filetime
	if err := syscall.GetProcessTimes(self, &created, &exited, &kernel, &user); err != nil {
		return 0, 0, err
	}
	for _, spent := range []syscall.Filetime{kernel, user} {
		cpu += (time.Duration(spent.HighDateTime)<<32 | time.Duration(spent.LowDateTime)) * 100
	}
	// PROCESS_MEMORY_COUNTERS
	var counters struct {
		_, _           uint32
		peakWorkingSet uintptr
		_              [7]uintptr
	}
	if ok, _, err := getProcessMemoryInfo.Call(uintptr(self), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters)); ok == 0 {
		return 0, 0, err
	}
	return cpu, int64(counters.peakWorkingSet), nil
}
