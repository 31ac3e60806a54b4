package main

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"sandbox/core/sdk"
)

// A symbol is a path with dots for ::, and with std for core.
var catalog = sdk.Catalog{
	sdk.OS:      `std.os`,
	sdk.Process: `std.process.Command`,
	sdk.Native:  `std.arch.asm std.arch.global_asm std.arch.naked_asm`,
	sdk.Network: `std.net.TcpStream std.net.TcpListener std.net.UdpSocket std.net.ToSocketAddrs
		std.os.unix.net.UnixStream std.os.unix.net.UnixListener std.os.unix.net.UnixDatagram`,
}

var capabilityOf = sync.OnceValue(catalog.Index)

// pathCounts says how many of a function's first arguments are paths.
var pathCounts = sync.OnceValue(func() map[string]int {
	counts := map[string]int{}
	for name := range strings.FieldsSeq(`fs.File.open fs.File.create fs.File.create_new fs.read fs.read_to_string fs.read_dir
		fs.read_link fs.write fs.exists fs.metadata fs.symlink_metadata fs.canonicalize fs.create_dir fs.create_dir_all
		fs.remove_file fs.remove_dir fs.remove_dir_all fs.set_permissions env.set_current_dir path.Path.new path.PathBuf.from`) {
		counts["std."+name] = 1
	}
	for name := range strings.FieldsSeq(`fs.copy fs.rename fs.hard_link os.unix.fs.symlink`) {
		counts["std."+name] = 2
	}
	return counts
})

// listedPaths has the listed symbols and the modules that they are in: all that a glob import is known to bring.
var listedPaths = sync.OnceValue(func() map[string]bool {
	symbols := slices.Collect(maps.Keys(pathCounts()))
	for _, listed := range catalog {
		symbols = append(symbols, strings.Fields(listed)...)
	}
	leads := map[string]bool{}
	for _, symbol := range symbols {
		for ; symbol != ""; symbol = parentOf(symbol) {
			leads[symbol] = true
		}
	}
	return leads
})

func parentOf(symbol string) string { return symbol[:max(0, strings.LastIndex(symbol, "."))] }

// classify gives a symbol's capability, and the listed path that it has that from, as Rust writes it.
func classify(symbol string) (capability, listed string) {
	capability = capabilityOf()(symbol)
	for capability != "" && capabilityOf()(parentOf(symbol)) == capability {
		symbol = parentOf(symbol)
	}
	return capability, strings.ReplaceAll(symbol, ".", "::")
}
