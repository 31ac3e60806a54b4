package sandbox.tool

deny contains "Force pushes are not allowed: push a new commit instead." if {
	input.tool_name == "Bash"
	regex.match(`\bgit\b[^;&|\n]*\spush\b[^;&|\n]*\s(--force|-[a-z]*f|\+\S)`, input.tool_input.command)
}
