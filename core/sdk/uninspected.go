package sdk

// Uninspected returns the facts for source that may be valid, but that the plugin can't parse. The reason becomes part
// of a sentence, so write it as a clause, such as "its parser crashed".
func Uninspected(reason string) *Facts {
	// Without the syntax error, a host that doesn't know the field would take the source for harmless.
	return &Facts{Uninspected: validText(reason), SyntaxErrors: atStart(reason)}
}

func atStart(message string) []*SyntaxError {
	return []*SyntaxError{{Message: validText(message), Line: 1, Column: 1}}
}

// WithParser has the host ask the toolchain's parser if the plugin's own found syntax errors, since it may be out of date.
func WithParser(facts *Facts, parser *Parser) *Facts {
	if len(facts.GetSyntaxErrors()) > 0 {
		facts.Parser = parser
	}
	return facts
}
