package rules_test

import data.sandbox.code
import data.sandbox.tool

bash(command) := {"tool_name": "Bash", "tool_input": {"command": command}}

write(path) := {"tool_name": "Write", "path": path, "project_dir": "/home/me/project"}

test_force_push_is_denied[command] if {
	some command in ["git push --force", "git -C lib push origin main -f", "git push origin +main"]
	count(tool.deny) == 1 with input as bash(command)
}

test_other_commands_pass[command] if {
	some command in ["git push --follow-tags", "git push && rm -f out.txt"]
	count(tool.deny) == 0 with input as bash(command)
}

test_only_writes_outside_the_project_ask if {
	count(tool.ask) == 0 with input as write("/home/me/project/a.txt")
	count(tool.ask) == 1 with input as write("/home/me/project-2/a.txt")
}

test_pickle_is_denied if {
	count(code.deny) == 1 with input as {"language": "python", "imports": ["json", "pickle"]}
}
