package runner

import (
	"regexp"
	"strings"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/sessionstore"
)

// gitIgnorePath is where git looks for a user's own ignore rules.
const gitIgnorePath = wire.HomeDir + "/.config/git/ignore"

var gitSpecial = regexp.MustCompile(`[\\*?\[ ]`)

// gitIgnore keeps the call's source and helper files out of a repository in the session. They are in the working folder
// without being the session's, so a commit that had them would differ from the folder at the next call.
func gitIgnore(job core.Job, plan core.Plan, session *sessionstore.Session) []core.Blob {
	var rules []byte
	ignore := func(name string) {
		if !hasFile(session, name) {
			rules = append(rules, "/"+gitSpecial.ReplaceAllString(name, `\$0`)+"\n"...)
		}
	}
	for _, module := range job.Modules {
		ignore(module.Path)
	}
	for _, file := range plan.Files {
		if name, ok := strings.CutPrefix(file.Path, wire.WorkDir+"/"); ok {
			ignore(name)
		}
	}
	if rules == nil {
		return nil
	}
	return []core.Blob{{Path: gitIgnorePath, Data: rules}}
}
