// Package native makes boxes from Linux namespaces. It needs no root, daemon or other program.
package native
