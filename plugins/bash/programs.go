package main

import (
	"path"
	"strings"

	"sandbox/core/sdk"
)

const networkClients = `curl wget nc ncat netcat socat ssh scp sftp ftp telnet ping dig nslookup`

// These all run code that inspection has not seen, whether it is inline, in a file or in a package. A tool is listed
// with its interpreter so that `pytest` and `python3 -m pytest` get one verdict. Names have no version.
const (
	interpreters = `eval sh bash rbash dash ash zsh ksh mksh csh tcsh fish python pythonw pypy ipython node nodejs deno bun tsx
		ts-node perl ruby irb php lua luajit tclsh wish expect R Rscript julia pwsh java jshell groovy scala kotlin dotnet mono
		guile racket sbcl clojure elixir erl escript runghc swift dart octave gdb`
	testRunners = `pytest py.test nosetests nose tox nox coverage behave hypothesis jest vitest mocha ava jasmine karma
		playwright cypress nyc bats prove rspec phpunit ctest`
	buildTools = `make gmake bmake cmake ninja meson scons bazel just task rake gradle mvn ant sbt go cargo rustc gcc g++ cc
		c++ clang clang++ tcc javac zig ghc cabal stack mix tsc esbuild vite webpack rollup babel gulp grunt`
	packageTools = `pip pipx pipenv poetry pdm hatch uv uvx conda mamba micromamba virtualenv npm npx yarn pnpm pnpx bunx
		corepack gem bundle cpan cpanm composer`
	scriptedTools = `jupyter flask django-admin uvicorn gunicorn streamlit celery pydoc pdb sphinx-build mypy pylint flake
		pyflakes black isort ruff pre-commit eslint prettier nodemon parallel run-parts`
)

func capabilityOf(name string) string {
	unversioned := strings.TrimRight(name, "0123456789.-")
	for _, list := range []string{interpreters, testRunners, buildTools, packageTools, scriptedTools} {
		if oneOf(list, unversioned) {
			return sdk.Eval
		}
	}
	if oneOf(networkClients, name) {
		return sdk.Network
	}
	return ""
}

// isSystemProgram is false for a path such as ./script.py, whose name says nothing of what it does.
func isSystemProgram(command string) bool {
	return !strings.Contains(command, "/") || oneOf("/bin /sbin /usr/bin /usr/sbin /usr/local/bin", path.Dir(command))
}

// isScript reports whether a file of that name is inspected when it comes with the request.
func isScript(file string) bool { return oneOf(".sh .bash", strings.ToLower(path.Ext(file))) }
