# May these changes be written to the user's folders? The input is core.ChangeQuery; the tables are in data.json.
package sandbox.changes

mode := data.changes.modes[input.mode]

decision := {"verdict": "deny", "reasons": ["The mode is unknown: use permissive, restrictive or code_only."]} if {
	not mode
} else := {"verdict": "deny", "reasons": sort(deny), "protected": held} if {
	count(deny) > 0
} else := {"verdict": "ask", "reasons": sort(ask), "warnings": warnings, "protected": held} if {
	count(ask) > 0
} else := {"verdict": "allow", "warnings": warnings, "protected": held}

ask contains sprintf("Changing the user's files needs approval in %s mode.", [input.mode]) if mode == "ask"

ask contains "The setting approval = \"always\" has a person approve every change." if input.rules.always_ask

deny contains sprintf("%.200q is not in a writable share. The user can apply the changes with `sandbox changes apply %s`, or add their folder to writable_shares in config.toml.", [outside[0], input.id]) if {
	not input.local_user
	outside := [change.path | some change in input.changes; not change.writable]
}

deny contains "Nothing is left to apply, because all of the changes are protected." if count(held) == count(input.changes)

warnings contains "Protected changes are applied too, as the user asked." if {
	overridden
	count(protected) > 0
}

overridden if {
	input.local_user
	input.allow_protected
}

# Held are the paths that are not applied, whatever the verdict.
held := own if {
	overridden
} else := own | protected

own contains change.path if {
	some change in input.changes
	change.in_sandbox_home
}

protected := (named | replaced_folders) | shares

shares contains change.path if {
	some change in input.changes
	change.leads_to_share
}

named contains change.path if {
	some change in input.changes
	some name in change.names
	regex.match(pattern, ordinary(name))
}

# A folder can't be deleted, or replaced by a link or a file, while something that is protected stays in it.
replaced_folders := above_named & {change.path | some change in input.changes}

above_named contains folder if {
	some parent in {regex.replace(path, `[^/\\]+$`, "") | some path in named}
	some separator in ["/", "\\"]
	some i in indexof_n(parent, separator)
	folder := substring(parent, 0, i)
}

# Claude Code keeps whole projects in .claude/worktrees. That does not protect the files of one that was mounted itself.
ordinary(name) := replace(name, "/.claude/worktrees/", "/worktrees/") if {
	in_worktree
} else := name

in_worktree if {
	every folder in input.folders {
		contains(replace(folder, "\\", "/"), "/.claude/worktrees/")
	}
}

# One expression for the whole list keeps a change set of many thousand paths quick.
pattern := sprintf("/(?:%s|%s)(?:/|$)|/(?:%s)$", [alternatives(listed), short_name, alternatives(files | parents)])

listed contains name if some name in data.changes.protected[_]

# Git takes any folder that has a HEAD for a repository, and obeys its config.
files contains name if some name in data.changes.protected_files

# A link named .config would decide what .config/fish is.
parents contains concat("/", array.slice(parts, 0, i)) if {
	some name in listed
	parts := split(name, "/")
	some i, _ in parts
	i > 0
}

# On Windows, a name such as GIT~1 can stand for any other.
short_name := `[^/.]{1,6}~[0-9]{1,6}(?:\.[^/.]{1,3})?`

alternatives(names) := strings.replace_n({".": `\.`, "*": "[^/]*"}, concat("|", names))
