package main

import (
	"strings"
	"sync"

	"sandbox/core/sdk"
)

// A symbol starts with a global or with a module's name, without node:.
var capabilityOf = sync.OnceValue(func() func(string) string {
	return sdk.Catalog{
		sdk.Eval:    `eval Function vm repl inspector module._compile module._load module.register module.registerHooks`,
		sdk.Process: `child_process cluster process.execve execa cross-spawn shelljs`,
		sdk.Native:  `process.dlopen process.binding process._linkedBinding wasi ffi ffi-napi koffi`,
		sdk.Network: `fetch WebSocket EventSource XMLHttpRequest net tls dgram dns http https http2 undici axios node-fetch got ws`,
		"":          `Function.prototype net.isIP net.isIPv4 net.isIPv6 http.STATUS_CODES http.METHODS`,
	}.Index()
})

// isGlobal knows the globals that matter to inspection.
func isGlobal(name string) bool {
	switch name {
	case "globalThis", "global", "process", "require", "module", "eval", "Function",
		"fetch", "WebSocket", "EventSource", "XMLHttpRequest":
		return true
	}
	return false
}

// canonical gives the usual name of a symbol that has several.
func canonical(symbol string) string {
	if member, found := strings.CutPrefix(symbol, "globalThis."); found && isGlobal(member) {
		symbol = member
	}
	switch symbol {
	case "global":
		return "globalThis"
	case "module.require", "require.main.require", "process.mainModule.require", "process.getBuiltinModule":
		return "require"
	case "fs.promises":
		return "fs"
	case "Function.prototype.constructor":
		return "Function"
	}
	return strings.TrimSuffix(symbol, ".default")
}

// packageOf gives the package or built-in module that a specifier names, or nothing for a file or URL.
func packageOf(specifier string) string {
	specifier = strings.TrimPrefix(specifier, "node:")
	if specifier == "" || strings.ContainsAny(specifier[:1], "./#") || strings.Contains(specifier, ":") {
		return ""
	}
	parts := strings.SplitN(specifier, "/", 3)
	if specifier[0] == '@' && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// pathCount says how many of a function's first arguments are paths.
func pathCount(symbol string) int {
	switch strings.TrimSuffix(symbol, "Sync") {
	case "fs.copyFile", "fs.cp", "fs.rename", "fs.link", "fs.symlink":
		return 2
	case "process.chdir", "process.loadEnvFile", "sqlite.Database":
		return 1
	}
	if strings.HasPrefix(symbol, "fs.") {
		return 1
	}
	return 0
}
