# May this code run? The input is core.CodeQuery; the table of modes is in data.json.
package sandbox.code

mode := data.code.modes[input.mode]

decision := {"verdict": "deny", "reasons": ["The mode is unknown: use permissive, restrictive or code_only."]} if {
	not mode
} else := {"verdict": "deny", "reasons": reasons, "warnings": warnings, "unparsable": syntax_errors != []} if {
	reasons := array.concat(truncate_list(array.concat(syntax_errors, refused)), sort(deny))
	reasons != []
} else := {"verdict": "ask", "reasons": sort(ask), "warnings": warnings} if {
	count(ask) > 0
} else := {"verdict": "allow", "warnings": warnings}

# Capabilities that config denies in every mode.
forbidden contains capability if some capability in input.rules.deny_capabilities

tolerated(capability) if {
	capability in mode.tolerated
	not forbidden[capability]
}

granted("network") if {
	input.environment.network
	not forbidden.network
}

# Each use is [file, line, symbol, capability], so that sorting puts the code's own lines first and in order.
uses contains [object.get(finding, "file", ""), finding.line, finding.symbol, finding.capability] if {
	some finding in input.findings
	not granted(finding.capability)
	not starts_project_code(finding)
}

# A project's tests start an interpreter on code that was not inspected. Where the mode asks about such code, it asks here too.
starts_project_code(finding) if {
	finding.capability == "eval"
	input.language == "bash"
	mode.undetected == "ask"
	not forbidden.eval
	some mount in input.mounts
	mount.mode == "edit"
}

ask contains sprintf("%.100q runs code that sandbox can't inspect, on a copy of the project, which needs approval in %s mode.", [symbols[0], input.mode]) if {
	symbols := [finding.symbol | some finding in input.findings; starts_project_code(finding)]
}

# A variable that makes a program load other code counts as eval, because that code was not inspected.
loading_variables contains name if {
	some name, _ in input.env
	some pattern in data.code.loading_variables
	glob.match(pattern, null, upper(name))
}

deny contains sprintf("The variable %s %s, which %s: leave it out.", [name, data.code.loading_variable_does, denied_by("eval")]) if {
	not tolerated("eval")
	some name in loading_variables
}

tolerated_variables := [sprintf("The variable %s %s, which %s mode lets through.", [name, data.code.loading_variable_does, input.mode]) |
	tolerated("eval")
	some name in loading_variables
]

refused := [sprintf("%s: %.100q %s, which %s: %s.", [location(file, line), symbol, about.does, rule, about.instead]) |
	some [file, line, symbol, capability] in sort(uses)
	not tolerated(capability)
	about := describe(capability, symbol)
	rule := denied_by(capability)
]

warnings := array.concat(uninspected_warnings, truncate_list(array.concat(tolerated_variables, tolerated_uses)))

tolerated_uses := [sprintf("%s: %.100q %s, which %s mode lets through.", [location(file, line), symbol, does, input.mode]) |
	some [file, line, symbol, capability] in sort(uses)
	tolerated(capability)
	does := describe(capability, symbol).does
]

# What a finding does, and what to do instead: the language's first entry that fits, or else the capability's.
describe(capability, symbol) := object.union(general, array.concat(matching, [{}])[0]) if {
	general := object.get(data.code.capabilities, capability, data.code.unknown_capability)
	matching := [entry |
		some entry in data.code.advice[input.language][capability]
		regex.match(object.get(entry, "symbols", ""), symbol)
	]
}

syntax_errors := [sprintf("%s: %.200s; %s mode runs only code that parses, so correct the syntax.", [location(file, line), message, input.mode]) |
	mode.unparsable == "deny"
	some [file, line, message] in sort({[object.get(e, "file", ""), e.line, e.message] | some e in input.syntax_errors})
]

deny contains sprintf("%sImporting %q is denied by policy.deny_imports, in %s mode as in any: do without that module.", [import_location(imported), name, input.mode]) if {
	some name in input.rules.deny_imports
	some imported in input.imports
	lower(imported) == lower(name)
}

# The place of a module's first import, to start a sentence with. Not every plugin reports one.
import_location(name) := sprintf("%s: ", [location(object.get(sites[0], "file", ""), sites[0].line)]) if {
	sites := [site | some site in input.import_sites; site.name == name]
	count(sites) > 0
} else := ""

deny contains violation[1] if {
	some violation in violations
	violation[0] == "deny"
}

ask contains violation[1] if {
	some violation in violations
	violation[0] == "ask"
}

# Parsers report only top-level modules, so whether the code imports a denied submodule is not known.
ask contains sprintf("%sThe code imports %q, and so may use %q, which policy.deny_imports denies.", [import_location(imported), imported, name]) if {
	some name in input.rules.deny_imports
	some imported in input.imports
	startswith(lower(name), concat("", [lower(imported), "."]))
}

ask contains "The setting approval = \"always\" has a person approve every run." if input.rules.always_ask

# Each violation is [verdict, sentence], for a concern that the mode does not simply allow.
violations contains [verdict, sprintf("%s %s %s mode: %s.", [what, data.code.verbs[verdict], input.mode, instead])] if {
	some row, described in concerns
	some [what, instead] in described
	verdict := mode[row]
}

# A deny list can't be applied to code that was not inspected, so a person decides even if the mode allows it.
violations contains ["ask", sprintf("%s needs approval, because %s can't be checked: %s.", [what, concat(" and ", deny_lists), instead])] if {
	mode.undetected == "allow"
	count(deny_lists) > 0
	some [what, instead] in ((object.get(concerns, "undetected", set()) | partly_read) | open_input)
}

deny_lists contains sprintf("policy.%s", [key]) if {
	some key in ["deny_capabilities", "deny_imports"]
	input.rules[key][0]
}

concerns.undetected contains [what, instead] if {
	count(unchecked) > 0
	not language_admitted
	what := sprintf("Running %s code that can't be inspected for %s", [input.language, concat(", ", unchecked)])
	instead := sprintf("use a language that can be inspected in full, or have the user add %q to policy.allow_uninspected%s", [input.language, admitted_now])
}

# Naming what is listed shows a typo or an alias, neither of which matches.
admitted_now := sprintf(", which has only %q", [concat(", ", input.rules.allow_uninspected)]) if {
	input.rules.allow_uninspected[0]
} else := ""

concerns.undetected contains [what, "send it in smaller or simpler parts"] if {
	some source in array.slice(input.uninspected, 0, data.code.max_listed)
	what := sprintf("Running %s, which sandbox could not inspect (%.200s),", [source_name(source), source.reason])
}

# A parser that gives up has not seen the rest, which the toolchain may still run.
partly_read contains [what, "if that line is valid, write it another way"] if {
	not input.syntax_confirmed
	first := input.syntax_errors[0]
	what := sprintf("Running %s, which sandbox could not inspect in full (line %d: %.200s),", [source_name(first), first.line, first.message])
}

# Capabilities that the language's plugin can't detect, and that the mode or a deny list would deny.
unchecked contains capability if {
	some capability in input.undetected
	not tolerated(capability)
	not granted(capability)
}

# Plugins don't declare whether they report imports, so an empty list is trusted only from one that detects everything.
unchecked contains "imports" if {
	input.rules.deny_imports[0]
	input.undetected[0]
	not input.imports[0]
}

language_admitted if input.language in input.rules.allow_uninspected

uninspected_warnings := [sprintf("This %s code was not inspected for %s, which policy.allow_uninspected lets through.", [input.language, concat(", ", unchecked)]) |
	language_admitted
	count(unchecked) > 0
]

concerns.packages contains [what, "name no packages, and import those that are installed already"] if {
	input.packages[0]
	what := sprintf("Installing %.200q", [concat(", ", input.packages)])
}

concerns.mutating contains [what, "choose an environment that only reads"] if {
	input.environment.mutating
	what := sprintf("The environment %q, which can change things outside the box,", [input.environment.name])
}

concerns.terminal contains ["A terminal, whose input can't be inspected,", "pass --no-tty if the command needs none"] if {
	input.terminal
	not input.awake
}

concerns.terminal contains concern if some concern in open_input

# A command of an awake session can be sent anything, for as long as it runs.
open_input contains ["A terminal, whose input can't be inspected,", "run each command by itself"] if {
	input.awake
	input.terminal
}

open_input contains ["An open stdin, whose input can't be inspected,", "write the input to a file, and leave stdin closed"] if input.open_stdin

denied_by(capability) := sprintf("policy.deny_capabilities denies, in %s mode as in any", [input.mode]) if {
	forbidden[capability]
} else := sprintf("%s mode denies", [input.mode])

location(file, line) := sprintf("Line %d", [line]) if {
	file == ""
} else := sprintf("Line %d of %.200q", [line, file])

source_name(source) := sprintf("%.200q", [source.file]) if {
	source.file != ""
} else := "this code"

truncate_list(sentences) := sentences if {
	count(sentences) <= data.code.max_listed
} else := array.concat(array.slice(sentences, 0, data.code.max_listed), ["Later lines have more of these."])
