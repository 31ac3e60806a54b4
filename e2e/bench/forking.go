package main

import "fmt"

func (b *mcpBench) sustainedPythonRows() []row {
	python := b.pandasPython()
	frames := b.native(fmt.Sprintf("[languages.python]\nexecutable = %q\n[environments.frames]\npreload = ['pandas']", python[0]))
	return []row{
		sustainedPython("Sustained Python print(1), compared with bare Python", b.native(""), pythonOne, b.python, 1.5),
		sustainedPython("Sustained pandas one-liner, preloaded, compared with bare Python", frames,
			request{Language: "python", Code: pandasOne, Environment: "frames"}, python, 10).
			needing(works(python.with("-c", pandasOne), "a Python with pandas")),
	}
}

// sustainedPython gives every call a source of its own.
func sustainedPython(name string, s *server, r request, python command, times float64) row {
	call := func(n int64) request {
		numbered := r
		numbered.Code = fmt.Sprintf("n = %d\n%s", n, r.Code)
		return numbered
	}
	return sustained(name, s, call, func(n int64) command { return python.with("-c", call(n).Code) }, times)
}
