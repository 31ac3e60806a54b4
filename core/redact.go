package core

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// hostPath matches an absolute path, after the character before it. A path goes on past a space if a separator follows
// within three words, as in "/Users/Ann Lee/.sandbox".
var hostPath = sync.OnceValue(func() *regexp.Regexp {
	const (
		before = `(^|[\s"'` + "`" + `(\[{<=,;:])`
		start  = `(?:(?:unix|file|npipe):/+|[A-Za-z]:[\\/]|\\\\|/)`
		rest   = `[^\s"` + "`" + `]*[^\s"'` + "`" + `)\]}>:;,.]`
		words  = `(?: [^\s"/\\:;,]+){1,3}[/\\]`
	)
	return regexp.MustCompile(`https?://\S+|` + before + `(` + start + rest + `(?:` + words + rest + `)*)`)
})

// RedactText replaces the host's paths in one of sandbox's messages. It goes by their form, so it also finds a
// worker's. Web addresses and the folders that every box has stay.
func RedactText(text string) string {
	if !strings.ContainsAny(text, `/\`) {
		return text
	}
	return hostPath().ReplaceAllStringFunc(text, func(match string) string {
		parts := hostPath().FindStringSubmatch(match)
		if path := parts[2]; path == "" || path == "/tmp" || strings.HasPrefix(path+"/", "/sandbox/work/") {
			return match
		}
		return parts[1] + "[path]"
	})
}

func redactAll(texts []string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = RedactText(text)
	}
	return texts
}

// RedactError gives an error of the same kind, whose text has none of the host's paths.
func RedactError(err error) error {
	if err == nil {
		return nil
	}
	return redactedError{err}
}

type redactedError struct{ cause error }

func (e redactedError) Error() string { return RedactText(e.cause.Error()) }
func (e redactedError) Unwrap() error { return e.cause }

// RedactResult takes the host's paths out of what sandbox says of a run. What the program printed stays as it is.
func RedactResult(result Result) Result {
	result.Message = RedactText(result.Message)
	return result
}

// RedactAssessment takes the host's paths out of a verdict's reasons, which can name a broken policy file.
func RedactAssessment(assessment Assessment) Assessment {
	assessment.Reasons, assessment.Warnings = redactAll(assessment.Reasons), redactAll(assessment.Warnings)
	return assessment
}

// RedactOverview leaves out all that describes the host.
func RedactOverview(overview Overview) Overview {
	const askAdmin = "not available: the server's administrator finds the cause with `sandbox doctor`"
	overview.Shares, overview.PluginProblems, overview.ModeSource, overview.Backend.Enforcement = nil, nil, "the server", nil
	if overview.Backend.Problem != "" {
		overview.Backend.Problem = askAdmin
	}
	overview.Languages = slices.Clone(overview.Languages)
	for i := range overview.Languages {
		language := &overview.Languages[i]
		language.Executable, language.Version = "", RedactText(language.Version)
		if language.Problem != "" {
			language.Problem = askAdmin
		}
	}
	return overview
}

// RedactService redacts all of a service's answers, except in the calls for which isAdmin holds.
func RedactService(service Service, isAdmin func(context.Context) bool) Service {
	return redactedService{service, isAdmin}
}

// redactedService does not embed the service, so that a new method can't be passed through by mistake.
type redactedService struct {
	service Service
	isAdmin func(context.Context) bool
}

func (s redactedService) redact(ctx context.Context, err error) error {
	if s.isAdmin(ctx) {
		return err
	}
	return RedactError(err)
}

func (s redactedService) Run(ctx context.Context, call Call) (Result, error) {
	result, err := s.service.Run(ctx, call)
	if !s.isAdmin(ctx) {
		result = RedactResult(result)
	}
	return result, s.redact(ctx, err)
}

func (s redactedService) Check(ctx context.Context, call Call) (Assessment, error) {
	assessment, err := s.service.Check(ctx, call)
	if !s.isAdmin(ctx) {
		assessment = RedactAssessment(assessment)
	}
	return assessment, s.redact(ctx, err)
}

func (s redactedService) Overview(ctx context.Context) (Overview, error) {
	overview, err := s.service.Overview(ctx)
	if !s.isAdmin(ctx) {
		overview = RedactOverview(overview)
	}
	return overview, s.redact(ctx, err)
}

func (s redactedService) Sessions(ctx context.Context, caller Caller) ([]SessionInfo, error) {
	sessions, err := s.service.Sessions(ctx, caller)
	return sessions, s.redact(ctx, err)
}

func (s redactedService) CloseSession(ctx context.Context, caller Caller, name string) error {
	return s.redact(ctx, s.service.CloseSession(ctx, caller, name))
}

func (s redactedService) PendingApprovals(ctx context.Context) ([]Approval, error) {
	pending, err := s.service.PendingApprovals(ctx)
	return pending, s.redact(ctx, err)
}

func (s redactedService) Approval(ctx context.Context, id string) (Approval, error) {
	approval, err := s.service.Approval(ctx, id)
	return approval, s.redact(ctx, err)
}

func (s redactedService) Decide(ctx context.Context, id string, approve bool, by Caller) error {
	return s.redact(ctx, s.service.Decide(ctx, id, approve, by))
}
