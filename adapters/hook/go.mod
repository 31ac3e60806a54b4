module sandbox/adapters/hook

go 1.26.0

require (
	github.com/stretchr/testify v1.12.1
	sandbox/core v0.0.0
)

require (
	github.com/dustin/go-humanize v1.1.0 // indirect
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
)

replace sandbox/core => ../../core
