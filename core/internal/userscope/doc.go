// Package userscope asks the user's systemd for a scope, in which this process may make cgroups.
package userscope
