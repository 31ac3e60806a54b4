package sandbox.tool_test

import data.sandbox.tool

decide(mode, call) := decision if {
	query := object.union({"mode": mode}, call)
	decision := tool.decision with input as query
}

# A row of the table of modes.
row(call) := [cell(decide(mode, call)) | some mode in ["permissive", "restrictive", "code_only"]]

cell(decision) := "flag" if {
	decision.verdict == "allow"
	count(decision.warnings) > 0
} else := decision.verdict

from(server, name) := {"tool_name": name, "mcp_server": {"name": server}}

everywhere := ["allow", "allow", "allow"]

unknown := ["allow", "deny", "deny"]

test_always_allowed[name] if {
	some name in [
		"mcp__sandbox__run_code", "mcp__sandbox__check_code", "mcp__sandbox__sandbox_status", "mcp__sandbox__close_session",
		"mcp__stackmemory__save_context", "mcp__stackmemory__load_context",
		"TodoWrite", "TaskCreate", "ToolSearch", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "StructuredOutput",
	]
	row({"tool_name": name}) == everywhere
}

test_reading[name] if {
	some name in ["Read", "Grep", "Glob", "LS", "LSP"]
	row({"tool_name": name}) == ["allow", "allow", "deny"]
}

test_acting[name] if {
	some name in ["Bash", "PowerShell", "Skill", "Write", "Edit", "Delete", "WebFetch", "WebSearch", "Agent", "Task"]
	row({"tool_name": name}) == ["flag", "deny", "deny"]
}

test_plan_file if {
	every name in ["Read", "Write", "Edit"] {
		row({"tool_name": name, "is_plan_file": true}) == everywhere
	}
	row({"tool_name": "Write", "is_plan_file": false, "permission_mode": "plan"}) == ["flag", "deny", "deny"]
	row({"tool_name": "Bash", "is_plan_file": true}) == ["flag", "deny", "deny"]
	row(object.union(from("other", "Write"), {"is_plan_file": true})) == unknown
}

test_look_alikes[name] if {
	some name in [
		"mcp__sandbox__x__run_code", "mcp__evil_sandbox__run_code", "mcp__sandbox__run_code2", "mcp__Sandbox__run_code",
		"mcp__plugin_x_sandbox__run_code", "run_code", "mcp__other__save_context", "mcp__stackmemory__delete_context",
		"save_context", "read", "ToolOfTomorrow", "",
	]
	row({"tool_name": name}) == unknown
}

test_server_must_match if {
	row(from("sandbox", "mcp__sandbox__run_code")) == everywhere
	row(from("other", "mcp__sandbox__run_code")) == unknown
	row(from("sandbox", "mcp__stackmemory__save_context")) == unknown
	row(from("other", "TodoWrite")) == unknown
}

test_config_allows_whole_names if {
	rules := {"always_allow": ["mcp__github__get_issue", "WebSearch"]}
	row({"tool_name": "mcp__github__get_issue", "rules": rules}) == everywhere
	row({"tool_name": "mcp__github__get_issues", "rules": rules}) == unknown
	row({"tool_name": "WebSearch", "rules": rules}) == ["flag", "flag", "flag"]
}

test_unknown_mode if {
	decide("strict", {"tool_name": "TodoWrite", "rules": {"always_allow": ["TodoWrite"]}}).verdict == "deny"
	tool.decision.verdict == "deny" with input as {}
}

test_denial_says_what_to_use[name] if {
	some name in ["Read", "Bash", "Write", "WebFetch", "Agent", "ToolOfTomorrow"]
	reason := decide("code_only", {"tool_name": name}).reasons[0]
	startswith(reason, sprintf("%s is denied in code_only mode.", [name]))
	contains(reason, "mcp__sandbox__run_code")
}

test_no_tool_is_in_two_groups if {
	names := [name | some group in data.tool.groups; some name in group]
	count(names) == count({name | some name in names})
}
