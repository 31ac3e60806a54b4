package sandbox.changes_test

import data.sandbox.changes

change(path) := {"path": path, "kind": "modified", "names": [lower(path)], "writable": true, "in_sandbox_home": false}

decide(paths, facts) := decision if {
	base := {
		"mode": "permissive", "id": "abc", "folders": ["/p"], "local_user": false, "allow_protected": false, "rules": {},
		"changes": [change(path) | some path in paths],
	}
	decision := changes.decision with input as object.union(base, facts)
}

test_modes if {
	every mode, verdict in {"permissive": "allow", "restrictive": "ask", "code_only": "ask", "other": "deny"} {
		decide(["/p/a.py"], {"mode": mode}).verdict == verdict
		decide(["/p/a.py"], {"mode": mode, "local_user": true}).verdict == verdict
	}
}

test_always_ask if decide(["/p/a.py"], {"rules": {"always_ask": true}}).verdict == "ask"

test_only_the_user_applies_outside_writable_shares if {
	outside := [change("/p/a"), object.union(change("/q/b"), {"writable": false})]
	denied := decide([], {"changes": outside})
	denied.verdict == "deny"
	contains(denied.reasons[0], "sandbox changes apply abc")
	decide([], {"changes": outside, "local_user": true}).verdict == "allow"
}

test_protected_paths_are_held_and_the_rest_is_allowed if {
	every path in [
		"/p/.git", "/p/.git/hooks/pre-commit", "/p/sub/deep/.git", "/p/.claude/settings.json", "/p/.mcp.json", "/p/.vscode/tasks.json",
		"/p/a.code-workspace", "/p/.zshrc", "/p/.husky/pre-push", "/p/.pre-commit-config.yaml", "/p/.envrc", "/p/.config/fish/config.fish",
		"/p/GIT~1/config", "/p/MCP~1.JSO", "/p/.config", "/p/.github", "/p/bare/HEAD", "/p/.claude/worktrees/w/a.py",
	] {
		decision := decide(["/p/a.py", path], {})
		decision.verdict == "allow"
		decision.protected == {path}
	}
}

test_similar_names_are_not_protected if {
	paths := ["/p/.gitignore", "/p/a.git", "/p/xgit/a", "/p/.config/app.toml", "/p/.github/README.md", "/p/head/a.py", "/p/a.py~", "/p/mcp.json"]
	decide(paths, {}).protected == set()
}

test_another_name_for_a_path_counts if {
	linked := object.union(change("/p/scripts/check"), {"names": ["/p/scripts/check", "/p/.git/hooks/pre-commit"]})
	decide([], {"changes": [change("/p/a"), linked]}).protected == {"/p/scripts/check"}
}

test_a_folder_above_a_protected_path_is_held if {
	decide(["/p/su", "/p/sub", "/p/sub/a.py", "/p/sub/x/.git/config"], {}).protected == {"/p/sub", "/p/sub/x/.git/config"}
}

test_a_mount_inside_a_protected_folder_is_denied if {
	decide(["/p/.git/hooks/pre-commit"], {"folders": ["/p/.git/hooks"]}).verdict == "deny"
}

test_a_worktree_of_claude_code_is_an_ordinary_project if {
	decision := decide(["/p/.claude/worktrees/w/a.py", "/p/.claude/worktrees/w/.claude/x"], {"folders": ["/p/.claude/worktrees/w"]})
	decision.protected == {"/p/.claude/worktrees/w/.claude/x"}
}

test_only_the_user_can_allow_protected_paths if {
	decide(["/p/.mcp.json"], {"allow_protected": true}).verdict == "deny"
	allowed := decide(["/p/.mcp.json"], {"allow_protected": true, "local_user": true})
	allowed.protected == set()
	count(allowed.warnings) == 1
}

test_nobody_can_allow_the_sandbox_home if {
	own := object.union(change("/p/state/config.toml"), {"in_sandbox_home": true})
	decide([], {"changes": [change("/p/a"), own], "allow_protected": true, "local_user": true}).protected == {own.path}
}

test_the_list_is_in_the_form_that_names_have if {
	every name in changes.listed | changes.files {
		regex.match(`^[a-z0-9_.* /-]*[a-z0-9*]$`, name)
	}
}
