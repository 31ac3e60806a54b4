package httpapi

import (
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"sandbox/core"
	"sandbox/core/runs"
)

// sizeSchema describes a [core.RequestedSize] in the OpenAPI document.
type sizeSchema struct{}

func (sizeSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Description: `A size such as "2GiB", or a number of bytes`, OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeInteger}}}
}

// enums gives the values of the core's types that are sets of names.
func enums() map[reflect.Type][]any {
	return map[reflect.Type][]any{
		reflect.TypeFor[core.Status](): {
			core.StatusOK, core.StatusError, core.StatusCompileError, core.StatusTimeout, core.StatusOutOfMemory,
			core.StatusDenied, core.StatusPendingApproval, core.StatusCancelled,
		},
		reflect.TypeFor[core.ApprovalState](): {
			core.ApprovalPending, core.ApprovalApproved, core.ApprovalDenied, core.ApprovalWithdrawn, core.ApprovalExpired, core.ApprovalUsed,
		},
		reflect.TypeFor[core.ChangeKind](): {core.Added, core.Modified, core.Deleted},
		reflect.TypeFor[core.Event]():      {core.EventDecision, core.EventApproval, core.EventConnection, core.EventOutcome},
		reflect.TypeFor[core.Mode]():       {core.Permissive, core.Restrictive, core.CodeOnly},
		reflect.TypeFor[core.Role]():       {core.RoleRun, core.RoleApprove, core.RoleAdmin},
		reflect.TypeFor[core.Verdict]():    {core.Allow, core.Ask, core.Deny},
	}
}

// refineSchemas adds what huma can't tell from the Go types. It comes after all routes.
func refineSchemas(registry huma.Registry) {
	schemas, enums := registry.Map(), enums()
	for name, schema := range schemas {
		for _, field := range reflect.VisibleFields(registry.TypeFromRef("#/components/schemas/" + name)) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			property, fieldType := schema.Properties[key], field.Type
			if property != nil && property.Items != nil {
				property, fieldType = property.Items, fieldType.Elem()
			}
			if property != nil && property.Enum == nil {
				property.Enum = slices.Clone(enums[fieldType])
			}
		}
	}
	allow := func(schema, property string, value any) {
		p := schemas[schema].Properties[property]
		p.Enum = append(p.Enum, value)
	}
	allow("Result", "status", statusQueued)
	allow("ArtifactResult", "status", statusQueued)
	allow("Run", "status", runs.Failed)
	// A record has no mode if the config could not be read.
	allow("Record", "mode", "")
	// A file has content or from.
	schemas["File"].Required = []string{"path"}
}
