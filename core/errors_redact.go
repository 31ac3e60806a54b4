package core

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// hostPath matches an absolute path, after the character before it. A path goes on past a space if a separator follows
// within three words, as in "/Users/Ann Lee/.sandbox", or an extension does.
var hostPath = sync.OnceValue(func() *regexp.Regexp {
	const (
		before = `(^|[\s"'` + "`" + `(\[{<=,;:])`
		start  = `(?:(?:unix|file|npipe):/+|[A-Za-z]:[\\/]|\\\\|/)`
		rest   = `[^\s"` + "`" + `]*[^\s"'` + "`" + `)\]}>:;,.]`
		words  = `(?: [^\s"/\\:;,]+){1,3}[/\\]`
	)
	return regexp.MustCompile(`https?://\S+|` + before + `(` + start + rest + `(?:` + words + rest + `)*(?:(?: [^\s"/\\:;,]+){0,2} [^\s"/\\:;,]+\.\w+\b)?)`)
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

// callersText matches where a message about a request repeats what the caller sent: in quotes, or as a refused connection.
var callersText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|Refused [A-Z]+ \S+ \S+`) })

// redactAroundCallersText is RedactText for a message about a request. The caller's own paths are no secret.
func redactAroundCallersText(text string) string {
	var out strings.Builder
	end := 0
	for _, at := range callersText().FindAllStringIndex(text, -1) {
		out.WriteString(RedactText(text[end:at[0]]) + text[at[0]:at[1]])
		end = at[1]
	}
	return out.String() + RedactText(text[end:])
}

// redactReasons leaves a policy's own sentences as they are. Only its failure can name one of the host's files.
func redactReasons(reasons ...string) []string {
	reasons = slices.Clone(reasons)
	for i, reason := range reasons {
		if strings.Contains(reason, policyFailed) {
			reasons[i] = RedactText(reason)
		}
	}
	return reasons
}

// RedactError gives an error of the same kind, whose text has none of the host's paths.
func RedactError(err error) error {
	if err == nil {
		return nil
	}
	return redactedError{err}
}

// These mark errors whose paths are the caller's own: a policy's reasons, and a failure with a file in a box.
var (
	errRefused = Errorf(ErrForbidden, "refused")
	errInBox   = errors.New("in a box")
)

type redactedError struct{ cause error }

func (e redactedError) Error() string {
	if errors.Is(e.cause, errRefused) {
		return redactReasons(e.cause.Error())[0]
	}
	if errors.Is(e.cause, ErrBadRequest) || errors.Is(e.cause, errInBox) {
		return redactAroundCallersText(e.cause.Error())
	}
	return RedactText(e.cause.Error())
}

func (e redactedError) Unwrap() error { return e.cause }

// RedactResult takes the host's paths out of what sandbox says of a run. What the program printed stays as it is.
func RedactResult(result Result) Result {
	result.Changes, result.Cases = nil, slices.Clone(result.Cases)
	for i := range result.Cases {
		result.Cases[i].Message = redactAroundCallersText(result.Cases[i].Message)
	}
	if result.Status == StatusDenied || result.Status == StatusPendingApproval {
		result.Message = redactReasons(result.Message)[0]
	} else {
		result.Message = redactAroundCallersText(result.Message)
	}
	return result
}

// RedactAssessment takes the host's paths out of a verdict's reasons, which can name a broken policy file.
func RedactAssessment(assessment Assessment) Assessment {
	assessment.Reasons = redactReasons(assessment.Reasons...)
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
