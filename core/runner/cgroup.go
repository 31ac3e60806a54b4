package runner

import "sandbox/core"

// addCgroupReport takes the guest's word on what only it can see. That explains a run, and holds no limit.
func (e *ending) addCgroupReport() {
	if e.exit == nil {
		return
	}
	report := e.exit.Cgroup
	e.OutOfMemory = e.OutOfMemory || report.OutOfMemory
	e.OutOfProcesses = e.OutOfProcesses || report.OutOfProcesses
	e.PeakMemory = max(e.PeakMemory, core.Size(report.PeakMemory))
}
