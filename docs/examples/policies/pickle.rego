package sandbox.code

deny contains sprintf("%s can run code that it loads: use json instead.", [name]) if {
	input.language == "python"
	some name in input.imports
	name in {"pickle", "shelve"}
}
