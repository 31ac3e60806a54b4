package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core/sdk"
	"sandbox/core/sdk/sdktest"
)

func TestMain(m *testing.M) {
	newPlugin() // The guard runs a copy of this executable.
	os.Exit(m.Run())
}

func TestInspect(t *testing.T) {
	const command = " process std::process::Command"
	for code, want := range map[string]string{
		`fn f() { "é"; ::std::process::r#Command::new(a); }`:                                       "1:17" + command,
		`use std::process::Command;`:                                                               "1:5" + command,
		"use std::{io, process::{self as p, exit}};\nfn f(c: p::Command) {}":                       "2:9" + command,
		"fn f() { C::new(a); }\nuse p::Command as C;\nuse std::process as p;":                      "1:10" + command,
		"use std::*; use process::*;\nfn f() { Command::new(a); exit(1) }":                         "2:10" + command,
		"extern crate std as s;\nfn f(c: s::process::Command) {}":                                  "2:9" + command,
		"mod m { pub use std::process; }\nfn f(c: crate::m::process::Command) {}":                  "2:9" + command,
		"use std::process;\nmod m { use super::*; fn f(c: process::Command) {} }":                  "2:31" + command,
		`fn f() { println!("{:?}", std::process::Command::new(a)); }`:                              "1:27" + command,
		"macro_rules! m { () => { use std::{process as p};\np::Command::new(a) } }":                "2:1" + command,
		`use std::os::unix::prelude::*;`:                                                           "1:5 os std::os",
		"use std::net::*;\nfn f() { TcpStream::connect(a); Ipv4Addr::new(); }":                     "2:10 network std::net::TcpStream",
		"extern \"C\" { fn a(); }\nunsafe extern { fn b(); }":                                      "1:1 native extern; 2:8 native extern",
		"use core::arch::asm as a;\nfn f() { unsafe { a!(\"nop\") } }":                             "2:19 native std::arch::asm",
		"use std::fs;\nfn f() { fs::copy(g(a, \"/x\"), r\"/b\"); }":                                "2:31 filesystem /b",
		"fn f() { let p = \"\\x2fa\";\nstd::fs::read(&p); o.open(Q); }\nconst Q: &str = \"../q\";": "2:15 filesystem /a; 2:27 filesystem ../q",
		`fn f() { std::fs::read(format!("/etc/{a}")); include_str!("/b"); }`:                       "1:24 filesystem /etc/; 1:59 filesystem /b",
		"include!(\"a.txt\");\n#[path = \"../b.rs\"] mod b;":                                       "1:10 eval include!; 2:10 filesystem ../b.rs",
		"use std::process::Command;\nfn f() { let a = 1 }":                                         "2:19 syntax; 1:5" + command,

		`use std::process::{exit, ExitCode}; fn f() { std::process::exit(7); std::env::args(); }`:              "",
		`enum Command { A } fn f() { Command::A; "std::process::Command"; /* std::os */ }`:                     "",
		`use std::process::*; struct Command; fn f(c: Command) { c.Command; }`:                                 "",
		`mod process { pub struct Command; } fn f(c: process::Command) {}`:                                     "",
		`extern "C" fn f() { unsafe { std::fs::write("/tmp/a", "/etc"); read("/a"); '{'; } }`:                  "",
		`use a as b; use b as a; use a::*; mod m { pub use super::*; } use m::*; fn f(c: a::C) {}`:             "",
		`async fn f() -> impl Sized + use<> { let c = async || c"a"; if let A(x) = a && x { &raw const x; } }`: "",
	} {
		assert.Equal(t, want, sdktest.Summary(sdktest.Inspect(t, newPlugin(), "rust", code)), "%.200s", code)
	}
}

func TestLargeSource(t *testing.T) {
	// A megabyte goes round the guard, whose time a busy machine would use up.
	for calls, p := range map[int]sdk.Plugin{5000: newPlugin(), 130_000: plugin{}} {
		code := "fn f() {" + strings.Repeat("g(a::b);", calls) + "\nstd::os::a }"
		assert.Equal(t, "2:1 os std::os", sdktest.Summary(sdktest.Inspect(t, p, "rust", code)), calls)
	}
}

func TestDeepNestingIsASyntaxError(t *testing.T) {
	for _, code := range []string{
		"fn f() " + strings.Repeat("{", 50_000) + strings.Repeat("}", 50_000),
		"use " + strings.Repeat("a::{", 50_000) + strings.Repeat("}", 50_000) + ";",
		"fn f() { " + strings.Repeat("(", 1<<20),
	} {
		assert.NotEmpty(t, sdktest.Inspect(t, newPlugin(), "rust", code).GetSyntaxErrors(), "%.20s", code)
	}
}

func TestSourceThatIsCutShortIsAFact(t *testing.T) {
	const code = "extern crate a; use ::std::{fs::{self, *}, os as o}; #[path = \"a\"] mod m; fn f() { let mut p: &str = r#\"/\"#; o.open(format!(\"\xff\")); }"
	for i := range len(code) {
		assert.NotNil(t, sdktest.Inspect(t, plugin{}, "rust", code[:i]))
		assert.NotNil(t, sdktest.Inspect(t, plugin{}, "rust", code[i:]))
	}
}

func TestImportsAreCrates(t *testing.T) {
	facts := sdktest.Inspect(t, plugin{}, "rust", "extern crate a; use {b::B, std::io, self::m::A, m::B}; mod m;")
	assert.Equal(t, []string{"a", "b", "std"}, facts.GetImports())
}
