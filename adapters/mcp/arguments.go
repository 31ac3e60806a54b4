package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
)

const requestUsage = "the arguments are language, code, stdin, args, timeout, memory, disk, env, filename, workdir, environment, packages, session, " +
	"mounts (each with from, path and mode), include_ignored and files (each with path, and content and encoding or from), and only the user can choose the mode, the backend and other limits"

// newCall checks the shape of a request. Its meaning is for the service to check.
func newCall(request *sdk.CallToolRequest) (core.Call, error) {
	call := core.Call{Caller: callerOf(request)}
	if err := decodeArguments(request.Params.Arguments, &call.Request, requestUsage); err != nil {
		return call, err
	}
	if call.CPUTime != 0 || call.MaxOutput != 0 || call.Cases != nil || call.Compare != "" || call.Tolerance != 0 {
		return call, errors.New("cpu_time, max_output, cases, compare and tolerance are only for HTTP and the command line: leave them out; " + requestUsage)
	}
	for _, file := range call.Files {
		// Taken as it stands, a returned file that has no content would arrive empty.
		if file.SavedAt != "" && file.Content == "" && file.From == "" {
			return call, fmt.Errorf("the file %.100q has saved_at, which only results use: send its content, or keep files between calls in a session", file.Path)
		}
	}
	return call, nil
}

// callerOf is the one place that says who is asking.
func callerOf(request *sdk.CallToolRequest) core.Caller {
	caller := core.Caller{Frontend: "mcp"}
	if client := request.ClientInfo(); client != nil {
		caller.Name = clip(client.Name, maxNameSize)
	}
	return caller
}

func decodeArguments(arguments json.RawMessage, target any, usage string) error {
	if len(arguments) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(target)
	if err == nil || errors.Is(err, core.ErrBadRequest) {
		return err
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q has a JSON %s where %s belongs: send it as the tool's schema says",
			cmp.Or(mismatch.Field, "arguments"), mismatch.Value, jsonKind(mismatch.Type))
	}
	problem := strings.Replace(err.Error(), "json: unknown field", "unknown argument", 1)
	return fmt.Errorf("%s: leave it out; %s", problem, usage)
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Float64:
		return "a number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}
