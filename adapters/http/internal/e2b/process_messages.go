package e2b

import "sandbox/core"

type processConfig struct {
	Cmd  string            `json:"cmd"`
	Args []string          `json:"args,omitempty"`
	Envs map[string]string `json:"envs,omitempty"`
	Cwd  string            `json:"cwd,omitempty"`
}

type terminal struct {
	Size struct{ Cols, Rows uint16 }
}

func (t *terminal) size() *core.WindowSize {
	if t == nil {
		return nil
	}
	return &core.WindowSize{Rows: t.Size.Rows, Columns: t.Size.Cols}
}

// selector names a command by one of its fields.
type selector struct {
	PID int    `json:"pid"`
	Tag string `json:"tag,omitempty"`
}

type startRequest struct {
	Process processConfig
	PTY     *terminal
	Tag     string
	Stdin   *bool
}

// processRequest is any request about a running command. Each uses some of its fields.
type processRequest struct {
	Process selector
	Input   streams
	Signal  string
	PTY     *terminal
}

// inputEvent has neither field when it is a keep-alive.
type inputEvent struct{ Start, Data *processRequest }

// streams has one of its fields set.
type streams struct {
	Stdin  []byte `json:"stdin,omitempty"`
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	PTY    []byte `json:"pty,omitempty"`
}

type processResponse struct {
	Event processEvent `json:"event"`
}

// processEvent has one of its fields set.
type processEvent struct {
	Start     *selector   `json:"start,omitempty"`
	Data      *streams    `json:"data,omitempty"`
	End       *processEnd `json:"end,omitempty"`
	KeepAlive *empty      `json:"keepalive,omitempty"`
}

type processEnd struct {
	ExitCode int    `json:"exitCode"`
	Exited   bool   `json:"exited"`
	Status   string `json:"status"`
	Error    string `json:"error,omitempty"`
}

type processInfo struct {
	selector
	Config processConfig `json:"config"`
}

type processList struct {
	Processes []processInfo `json:"processes,omitempty"`
}
