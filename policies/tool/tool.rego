# May this tool be called? The input is core.ToolQuery; the table of modes is in data.json.
# Every hook call compiles this file, so it is short. Its sentences go to the audit log, so they never quote tool_input.
package sandbox.tool

admitted := data.tool.modes[input.mode]

decision := {"verdict": "deny", "reasons": ["The mode is unknown: use permissive, restrictive or code_only."]} if {
	not admitted
} else := {"verdict": "allow", "warnings": warnings} if {
	passes
} else := {"verdict": "deny", "reasons": [sprintf("%s is denied in %s mode. %s", [input.tool_name, input.mode, data.tool.instead[group]])]}

passes if group in admitted

passes if input.tool_name in input.rules.always_allow

warnings contains sprintf("%s acts outside the sandbox.", [input.tool_name]) if group in data.tool.flagged

# Names must match exactly. Different server names can produce the same tool name, so the server that the client names
# must match too.
group := "always" if {
	server := data.tool.servers[input.tool_name]
	object.get(input, ["mcp_server", "name"], server) == server
} else := "always" if {
	not input.mcp_server
	input.is_plan_file
	input.tool_name in data.tool.plan_tools
} else := name if {
	not input.mcp_server
	input.tool_name in data.tool.groups[name]
} else := "other"
