package runner

import "sandbox/core"

// addCgroupReport adds the figures that only the guest can see. They explain a run, and no limit depends on them.
func (e *stepResult) addCgroupReport() {
	if e.exit == nil {
		return
	}
	report := e.exit.Cgroup
	e.OutOfMemory = e.OutOfMemory || report.OutOfMemory
	e.OutOfProcesses = e.OutOfProcesses || report.OutOfProcesses
	e.PeakMemory = max(e.PeakMemory, core.Size(report.PeakMemory))
}
