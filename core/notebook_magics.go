package core

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// withoutMagics drops the magic that asks for plots, which come anyway, and refuses others. The language's own parser
// tells a magic from a line that only starts like one, in a string or a long expression.
func (e *Engine) withoutMagics(ctx context.Context, call Call) (code string, err error) {
	if !strings.ContainsAny(call.Code, "%!") {
		return call.Code, nil
	}
	magic, plots := regexp.MustCompile(`(?m)^[ \t]*(%%?[A-Za-z]\w*|![^=\s]\S*|! +\S+)`), regexp.MustCompile(`(?m)^([ \t]*)%matplotlib\b.*`)
	call.Files = nil
	for magic.MatchString(call.Code) {
		assessment, err := e.Check(ctx, call)
		if err != nil || len(assessment.SyntaxErrors) == 0 {
			return call.Code, err
		}
		if !plots.MatchString(call.Code) {
			return call.Code, refuseMagic(magic, call.Code, assessment)
		}
		call.Code = plots.ReplaceAllString(call.Code, "${1}pass")
	}
	return call.Code, nil
}

// refuseMagic names a magic on the line of a syntax error. Any other syntax error is the run's to report.
func refuseMagic(magic *regexp.Regexp, code string, assessment Assessment) error {
	for _, at := range magic.FindAllStringSubmatchIndex(code, -1) {
		line := strings.Count(code[:at[0]], "\n") + 1
		if slices.ContainsFunc(assessment.SyntaxErrors, func(e SyntaxError) bool { return e.Line == line }) {
			return Errorf(ErrBadRequest, "%.40q is an IPython magic or shell escape, and cells are plain %s: take it out, or write it as code; "+
				"for packages, pass --package", code[at[2]:at[3]], assessment.Language)
		}
	}
	return nil
}
