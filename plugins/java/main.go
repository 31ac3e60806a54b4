// Command sandbox-plugin-java teaches sandbox to inspect, build and run Java.
package main

import (
	"context"

	"sandbox/core/sdk"
)

func main() { sdk.Serve(newPlugin()) }

func newPlugin() sdk.Plugin {
	return sdk.Guard(plugin{}, sdk.GuardOptions{SafeBytes: 16 << 10, Plan: true})
}

type plugin struct{}

func (plugin) Describe(context.Context) (*sdk.Description, error) {
	return &sdk.Description{Version: "1.0.0", Languages: []*sdk.Language{{
		Name:       "java",
		Extensions: []string{".java"},
		Detects:    sdk.AllCapabilities(),
		Image:      "eclipse-temurin:25-jdk",
		Hello:      `class Main { public static void main(String[] args) { System.out.println("hello"); } }`,
		Toolchain: &sdk.Toolchain{
			Executables: []string{"javac"},
			Variable:    "SANDBOX_JAVA",
			// The launcher answers these itself, without loading the compiler.
			LocateArgs:       []string{"-J-XshowSettings:properties", "-J-version"},
			VersionArgs:      []string{"-J--full-version"},
			LocatePattern:    `(?m)^ *java\.home = (.+)$`,
			ExecutableInRoot: "bin/javac",
			// Distributions keep these in /etc, and link to them. The rest of that folder can hold a password for JMX.
			Paths: []string{
				"../lib/jvm.cfg", "../lib/tzdb.dat", "../conf/logging.properties", "../conf/security/java.security", "/etc/java*/security",
			},
			Selectors: []string{
				"$JAVA_HOME", "$JENV_VERSION", "~/.jenv/version", "$ASDF_JAVA_VERSION", "~/.tool-versions",
				"$MISE_JAVA_VERSION", "~/.config/mise/config.toml",
			},
			InstallHint: "install a JDK, version 17 or later",
		},
		CompilerOptions: &sdk.CompilerOptions{
			Pattern: `-Xlint(?::[a-z,-]+)?|-Werror|-nowarn|-deprecation|-parameters|-g(?::[a-z,]+)?|--release=\d+`,
			Example: "--release=17, -Xlint:all or -Werror",
		},
		Hints: []*sdk.Hint{
			{Cause: sdk.CausePackage, Pattern: `error: package ([a-z]\w*\.[\w.]+) does not exist`},
			{Cause: sdk.CauseStdin, Pattern: `NoSuchElementException.*\n(?:\tat java\.base/.*\n)*?\tat java\.base/java\.util\.Scanner\.`},
			{Cause: sdk.CauseProcesses, Pattern: `unable to create native thread`},
			{Cause: sdk.CauseMemory, Pattern: `java\.lang\.OutOfMemoryError`},
			{Cause: sdk.CauseNetwork, Pattern: `java\.net\.UnknownHostException`},
			{Cause: sdk.CauseProgram, Pattern: `Cannot run program "([^"]+)"`},
			{Cause: sdk.CauseFile, Pattern: `FileNotFoundException: (.+) \(No such file or directory\)`},
			{Cause: sdk.CauseFile, Pattern: `NoSuchFileException: (.+)`},
		},
	}}}, nil
}
