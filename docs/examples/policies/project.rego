package sandbox.tool

ask contains sprintf("%s is outside the project.", [input.path]) if {
	input.tool_name in {"Write", "Edit", "NotebookEdit"}
	not startswith(input.path, concat("", [input.project_dir, "/"]))
}
