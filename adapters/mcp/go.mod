module sandbox/adapters/mcp

go 1.26.0

require sandbox/core v0.0.0

replace sandbox/core => ../../core
