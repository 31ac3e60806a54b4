package sandbox.code_test

import data.sandbox.code

modes := ["permissive", "restrictive", "code_only"]

decide(mode, facts) := decision if {
	query := object.union({"mode": mode, "language": "python"}, facts)
	decision := code.decision with input as query
}

# A row of the table of modes.
row(facts) := [cell(decide(mode, facts)) | some mode in modes]

cell(decision) := "warn" if {
	decision.verdict == "allow"
	count(decision.warnings) > 0
} else := decision.verdict

finding(capability, line) := {"capability": capability, "symbol": "sym", "line": line, "column": 1}

using(capability) := {"findings": [finding(capability, 3)]}

test_plain_code if row({"imports": ["json"]}) == ["allow", "allow", "allow"]

test_terminal if {
	row({"terminal": true}) == ["allow", "ask", "ask"]
	row({"terminal": false}) == ["allow", "allow", "allow"]
}

test_input_of_an_awake_session[kind] if {
	some kind in ["terminal", "open_stdin"]
	facts := {"awake": true, kind: true}
	row(facts) == ["allow", "ask", "ask"]
	row({"awake": true, kind: false}) == ["allow", "allow", "allow"]
	not contains(decide("restrictive", facts).reasons[0], "--no-tty")
	row(object.union(facts, {"rules": {"deny_capabilities": ["network"]}})) == ["ask", "ask", "ask"]
}

test_capabilities[capability] if {
	some capability, want in {
		"os": ["warn", "deny", "warn"],
		"eval": ["warn", "deny", "deny"],
		"filesystem": ["warn", "deny", "warn"],
		"process": ["warn", "deny", "deny"],
		"native": ["warn", "deny", "deny"],
		"network": ["warn", "deny", "deny"],
		"unheard_of": ["deny", "deny", "deny"],
	}
	row(using(capability)) == want
}

test_network_grant_covers_the_network_alone if {
	grant := {"environment": {"network": true}}
	row(object.union(grant, using("network"))) == ["allow", "allow", "allow"]
	row(object.union(grant, {"undetected": ["network"]})) == ["allow", "allow", "allow"]
	row(object.union(grant, using("process"))) == ["warn", "deny", "deny"]
}

test_syntax_errors if {
	facts := {"syntax_errors": [{"message": "unexpected )", "line": 2, "column": 1}]}
	row(facts) == ["allow", "deny", "deny"]
	decide("code_only", facts).unparsable
	decide("code_only", facts).reasons == ["Line 2: unexpected ); code_only mode runs only code that parses, so correct the syntax."]
	decide("code_only", using("eval")).unparsable == false
}

test_undetected_matters_where_it_is_denied if {
	row({"undetected": ["eval"]}) == ["allow", "ask", "deny"]
	row({"undetected": ["os"]}) == ["allow", "ask", "allow"]
}

test_packages if {
	row({"packages": ["numpy"]}) == ["allow", "ask", "deny"]
	row({"packages": []}) == ["allow", "allow", "allow"]
	decide("restrictive", {"packages": ["a", "b"]}).reasons == [`Installing "a, b" needs approval in restrictive mode: name no packages, and import those that are installed already.`]
}

test_variables_that_load_code if {
	every name in ["LD_PRELOAD", "PYTHONPATH", "__PYVENV_LAUNCHER__", "node_options", "BASH_ENV"] {
		row({"env": {name: ""}})[2] == "deny"
	}
	row({"env": {"REGION": ""}}) == ["allow", "allow", "allow"]
}

test_mutating_environment if {
	row({"environment": {"name": "cms", "mutating": true}}) == ["allow", "ask", "deny"]
	row({"environment": {"name": "cms", "mutating": false}}) == ["allow", "allow", "allow"]
}

test_denial_beats_ask if decide("restrictive", object.union(using("eval"), {"packages": ["a"]})).verdict == "deny"

test_config_denies_capabilities_even_when_granted if {
	facts := {"rules": {"deny_capabilities": ["network"]}, "environment": {"network": true}}
	row(object.union(facts, using("network"))) == ["deny", "deny", "deny"]
	row(object.union(facts, using("os"))) == ["warn", "deny", "warn"]
	contains(decide("permissive", object.union(facts, using("network"))).reasons[0], "policy.deny_capabilities")
}

test_a_denied_import_has_its_line if {
	sites := [{"name": "os", "line": 1}, {"name": "PIL", "line": 3, "file": "a.py"}, {"name": "PIL", "line": 2, "file": "b.py"}]
	every denied, start in {"pil": `Line 3 of "a.py": Importing "pil"`, "os.path": "Line 1: The code imports", "json": "Importing"} {
		facts := {"rules": {"deny_imports": [denied]}, "imports": ["PIL", "json", "os"], "import_sites": sites}
		startswith(decide("permissive", facts).reasons[0], start)
	}
}

test_config_denies_imports if {
	row({"rules": {"deny_imports": ["pil"]}, "imports": ["PIL"]}) == ["deny", "deny", "deny"]
	row({"rules": {"deny_imports": ["os.path"]}, "imports": ["os"]}) == ["ask", "ask", "ask"]
	row({"rules": {"deny_imports": ["pil"]}, "imports": ["pillow"]}) == ["allow", "allow", "allow"]
}

test_unknown_mode if {
	decide("strict", {}).verdict == "deny"
	code.decision.verdict == "deny" with input as {}
}

test_reason_names_place_symbol_mode_and_remedy if {
	facts := {"findings": [{"capability": "process", "symbol": "subprocess.run", "line": 7, "file": "lib.py"}]}
	decide("code_only", facts).reasons == [`Line 7 of "lib.py": "subprocess.run" starts another program, which code_only mode denies: do the work with the language's own libraries.`]
}

test_reasons_are_in_line_order_and_bounded if {
	facts := {"findings": [finding("eval", line) | some line in numbers.range(200, 2)]}
	reasons := decide("code_only", facts).reasons
	count(reasons) == 11
	startswith(reasons[0], "Line 2:")
	startswith(reasons[9], "Line 11:")
	count(decide("permissive", facts).warnings) == 11
}

test_denial_behind_many_warnings if {
	findings := array.concat([finding("os", line) | some line in numbers.range(1, 199)], [finding("eval", 200)])
	startswith(decide("code_only", {"findings": findings}).reasons[0], "Line 200:")
}

no_parser := {"language": "perl", "undetected": ["os", "eval", "filesystem", "process", "native", "network"]}

too_deep := {"uninspected": [{"reason": "it is nested too deeply"}]}

unconfirmed := {"syntax_errors": [{"message": "unexpected )", "line": 2, "column": 1}]}

test_uninspected_source_is_not_the_authors_fault if {
	row(too_deep) == ["allow", "ask", "deny"]
	decide("code_only", too_deep).unparsable == false
	decide("code_only", too_deep).reasons == ["Running this code, which sandbox could not inspect (it is nested too deeply), is denied in code_only mode: send it in smaller or simpler parts."]
	contains(decide("restrictive", {"uninspected": [{"file": "a.py", "reason": "x"}]}).reasons[0], `Running "a.py", which`)
}

test_deny_list_stops_what_was_not_seen[key] if {
	some key, value in {"deny_imports": "pickle", "deny_capabilities": "network"}
	rules := {"rules": {key: [value]}}
	row(rules) == ["allow", "allow", "allow"]
	row(object.union(rules, too_deep)) == ["ask", "ask", "deny"]
	row(object.union(rules, no_parser)) == ["ask", "ask", "deny"]
	row(object.union(rules, unconfirmed)) == ["ask", "deny", "deny"]
	row(object.union_n([rules, unconfirmed, {"syntax_confirmed": true}])) == ["allow", "deny", "deny"]
	contains(decide("permissive", object.union(rules, too_deep)).reasons[0], key)
}

test_deny_list_accepts_a_plugin_that_sees_what_it_names if {
	decide("permissive", {"undetected": ["eval"], "rules": {"deny_capabilities": ["network"]}}).verdict == "allow"
	decide("permissive", {"undetected": ["eval"], "imports": ["a"], "rules": {"deny_imports": ["b"]}}).verdict == "allow"
}

test_admitted_language if {
	admitted := object.union(no_parser, {"rules": {"allow_uninspected": ["perl"], "deny_imports": ["pickle"]}})
	row(admitted) == ["warn", "warn", "warn"]
	row(object.union(admitted, {"language": "lua"})) == ["ask", "ask", "deny"]
	row(object.union(admitted, using("eval"))) == ["warn", "deny", "deny"]
	row(object.union(admitted, too_deep)) == ["ask", "ask", "deny"]
	contains(decide("code_only", no_parser).reasons[0], `add "perl" to policy.allow_uninspected`)
	mistyped := object.union(no_parser, {"rules": {"allow_uninspected": ["prel"]}})
	contains(decide("code_only", mistyped).reasons[0], `which has only "prel"`)
}

test_advice_fits_the_finding[symbol] if {
	some [language, symbol, advice] in [
		["bash", "python3", "send that code as a request in its own language."],
		["bash", "./x.sh", "send it as a .sh file and source it."],
		["bash", "$command", "write the command out in full."],
		["python", "pickle.loads", "keep the data as JSON or CSV."],
		["python", "__import__", "use an import statement."],
		["python", "eval", "ast.literal_eval."],
		["javascript", "Function", "write the code and its imports out in full."],
	]
	facts := {"language": language, "findings": [{"capability": "eval", "symbol": symbol, "line": 1}]}
	endswith(decide("code_only", facts).reasons[0], advice)
}

project_decision(mode, mount_mode, rules) := decision if {
	decision := data.sandbox.code.decision with input as {
		"mode": mode, "language": "bash", "rules": rules, "mounts": [{"from": "/p", "path": "/p", "mode": mount_mode}],
		"findings": [{"capability": "eval", "symbol": "python3", "line": 1}],
		"undetected": [], "uninspected": [], "syntax_errors": [], "imports": [], "packages": [], "env": {}, "environment": {},
	}
}

test_restrictive_asks_before_an_interpreter_runs_on_a_project if {
	project_decision("restrictive", "edit", {}).verdict == "ask"
	project_decision("permissive", "edit", {}).verdict == "allow"
	project_decision("code_only", "edit", {}).verdict == "deny"
	project_decision("restrictive", "read", {}).verdict == "deny"
	project_decision("restrictive", "edit", {"deny_capabilities": ["eval"]}).verdict == "deny"
}
