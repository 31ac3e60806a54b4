module sandbox/adapters/http

go 1.26.0

require sandbox/core v0.0.0

require (
	github.com/dustin/go-humanize v1.1.0 // indirect
	go.yaml.in/yaml/v3 v3.0.6 // indirect
)

require (
	github.com/danielgtaylor/huma/v2 v2.40.0
	github.com/stretchr/testify v1.12.1
	golang.org/x/net v0.63.0
	golang.org/x/sync v0.25.0
	golang.org/x/text v0.45.0
)

replace sandbox/core => ../../core
