package core

import "fmt"

// signalNames has Linux's numbers, because a box is Linux whatever its host is.
var signalNames = []string{
	1: "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM", "STKFLT",
	"CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
}

// signalName is empty unless a signal ended the program, and it was not sent to stop the run.
func (o Outcome) signalName() string {
	switch number := o.ExitCode - 128; {
	case o.Signal == "" || o.InBuild || number <= 0 || o.Status != StatusError && o.Status != StatusOutOfMemory:
		return ""
	case number < len(signalNames):
		return "SIG" + signalNames[number]
	default:
		return fmt.Sprint("SIG", number)
	}
}
