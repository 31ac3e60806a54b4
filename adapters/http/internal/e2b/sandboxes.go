package e2b

import (
	"cmp"
	"io"
	"net/http"
	"time"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

const (
	// envdVersion tells the SDKs what they may send. It has gzipped uploads, but no metadata on files.
	envdVersion = "0.5.7"
	// domain never resolves. Interpreter packages before 2.7.0 would otherwise send code to E2B's own hosts.
	domain         = "no-public-ports.invalid"
	baseTemplate   = "base"
	defaultTimeout = 5 * time.Minute
)

// sandbox is how the API describes one. Only the answers that open it have its tokens.
type sandbox struct {
	SandboxID   string            `json:"sandboxID"`
	TemplateID  string            `json:"templateID"`
	ClientID    string            `json:"clientID"`
	EnvdVersion string            `json:"envdVersion"`
	Domain      string            `json:"domain"`
	State       string            `json:"state"`
	StartedAt   time.Time         `json:"startedAt"`
	EndAt       time.Time         `json:"endAt"`
	CPUCount    int               `json:"cpuCount"`
	MemoryMB    int64             `json:"memoryMB"`
	DiskSizeMB  int64             `json:"diskSizeMB"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	Internet    bool              `json:"allowInternetAccess"`
	Lifecycle   lifecycle         `json:"lifecycle"`

	AccessToken  string `json:"envdAccessToken,omitempty"`
	TrafficToken string `json:"trafficAccessToken,omitempty"`
}

type lifecycle struct {
	OnTimeout  string `json:"onTimeout"`
	AutoResume bool   `json:"autoResume"`
}

func sandboxOf(info core.AwakeInfo) sandbox {
	s := sandbox{
		SandboxID: info.ID, TemplateID: cmp.Or(info.Environment, baseTemplate), ClientID: "sandbox", EnvdVersion: envdVersion, Domain: domain,
		State: stateOf(info), StartedAt: info.Started.UTC(), EndAt: info.Ends.UTC(),
		CPUCount: info.Resources.CPUs, MemoryMB: int64(info.Resources.Memory / core.MiB), DiskSizeMB: int64(info.Resources.Disk / core.MiB),
		Metadata: info.Metadata, Internet: info.Network, Lifecycle: lifecycle{OnTimeout: "kill"},
	}
	if info.AutoPause {
		s.Lifecycle.OnTimeout = "pause"
	}
	return s
}

func stateOf(info core.AwakeInfo) string {
	if info.Paused {
		return "paused"
	}
	return "running"
}

func withTokens(info core.AwakeInfo) sandbox {
	s := sandboxOf(info)
	s.AccessToken, s.TrafficToken = info.Secret, trafficToken(info.Secret)
	return s
}

// environmentOf gives the default environment for the templates that the SDKs name by themselves.
func environmentOf(template string) string {
	if template == baseTemplate || template == "code-interpreter-v1" {
		return ""
	}
	return template
}

// owned finds the sandbox that the path names, among the key's own.
func owned(serve handler) handler {
	return func(r *compat.Request) (err error) {
		if r.Session, err = r.Client.Awake(r.Context(), r.PathValue("id")); err != nil {
			return err
		}
		return serve(r)
	}
}

func describe(r *compat.Request) error { return r.Reply(http.StatusOK, sandboxOf(r.Session.Info())) }

func kill(r *compat.Request) error { return noContent(r, r.Session.Kill(r.Context())) }

// change is the body of the routes that change a sandbox. Each uses some of its fields.
type change struct {
	Timeout *int32 `json:"timeout"`
	Memory  *bool  `json:"memory"`
}

func readChange(r *compat.Request) (in change, err error) {
	body, err := io.ReadAll(r.Body)
	if err == nil && len(body) > 0 {
		err = compat.Decode(body, &in)
	}
	if err == nil && isFalse(in.Memory) {
		err = pauseToDisk.refusal()
	}
	return in, err
}

func isFalse(option *bool) bool { return option != nil && !*option }

func timeoutOf(seconds *int32) time.Duration {
	if seconds == nil {
		return defaultTimeout
	}
	return time.Duration(*seconds) * time.Second
}

func setTimeout(r *compat.Request) error {
	in, err := readChange(r)
	if err != nil {
		return err
	}
	return noContent(r, r.Session.SetTimeout(timeoutOf(in.Timeout)))
}

func pause(r *compat.Request) error {
	if _, err := readChange(r); err != nil {
		return err
	}
	return noContent(r, r.Session.Pause(r.Context()))
}

func resume(r *compat.Request) error {
	in, err := readChange(r)
	if err != nil {
		return err
	}
	wasPaused, err := r.Session.Resume(r.Context(), timeoutOf(in.Timeout))
	if err != nil {
		return err
	}
	status := http.StatusOK
	if wasPaused {
		status = http.StatusCreated
	}
	return r.Reply(status, withTokens(r.Session.Info()))
}
