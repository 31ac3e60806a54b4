package e2b

import (
	"errors"
	"net/http"
	"slices"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

// newSandbox leaves out "secure", because a sandbox always needs its tokens.
type newSandbox struct {
	TemplateID string            `json:"templateID"`
	Timeout    *int32            `json:"timeout"`
	Metadata   map[string]string `json:"metadata"`
	EnvVars    map[string]string `json:"envVars"`
	AutoPause  bool              `json:"autoPause"`
	Internet   *bool             `json:"allow_internet_access"`
	Network    network           `json:"network"`

	AutoPauseMemory *bool                  `json:"autoPauseMemory"`
	AutoResume      struct{ Enabled bool } `json:"autoResume"`
	MCP             any                    `json:"mcp"`
	IAM             any                    `json:"iam"`
	VolumeMounts    []any                  `json:"volumeMounts"`
}

// network leaves out allowPublicTraffic, which guards ports that are never open here.
type network struct {
	AllowOut        []string       `json:"allowOut"`
	DenyOut         []string       `json:"denyOut"`
	Rules           map[string]any `json:"rules"`
	EgressProxy     any            `json:"egressProxy"`
	DNSServers      []string       `json:"dnsServers"`
	MaskRequestHost string         `json:"maskRequestHost"`
	HTTPSPorts      []int          `json:"httpsPorts"`
}

func create(r *compat.Request) error {
	var in newSandbox
	if err := r.Decode(&in); err != nil {
		return err
	}
	if feature := in.missingFeature(); feature != "" {
		return feature.refusal()
	}
	session, err := r.Client.CreateAwake(r.Context(), core.AwakeSpec{
		Environment: environmentOf(in.TemplateID), Timeout: timeoutOf(in.Timeout), AutoPause: in.AutoPause,
		Env: in.EnvVars, Metadata: in.Metadata, Offline: in.offline(),
	})
	if errors.Is(err, core.ErrUnsuited) {
		// The SDKs take the usual 503 for a passing fault, and retry.
		return compat.Errorf(http.StatusNotImplemented, "%v", r.Client.Redact(err))
	} else if err != nil {
		return err
	}
	return r.Reply(http.StatusCreated, withTokens(session.Info()))
}

func (in newSandbox) offline() bool {
	return isFalse(in.Internet) || slices.Contains(in.Network.DenyOut, "0.0.0.0/0")
}

// missingFeature names an option that would not take effect, if the request has one.
func (in newSandbox) missingFeature() missingFeature {
	switch n := in.Network; {
	case len(n.AllowOut) > 0 || len(n.DenyOut) > 0 && !in.offline() || len(n.Rules) > 0 || n.EgressProxy != nil || n.DNSServers != nil:
		return networkRules
	case n.MaskRequestHost != "" || len(n.HTTPSPorts) > 0:
		return publicPorts
	case in.AutoResume.Enabled:
		return autoResume
	case in.AutoPause && isFalse(in.AutoPauseMemory):
		return pauseToDisk
	case in.MCP != nil:
		return mcpGateway
	case in.IAM != nil:
		return secrets
	case len(in.VolumeMounts) > 0:
		return volumes
	}
	return ""
}
