module sandbox/cmd

go 1.26.0

require sandbox/core v0.0.0

replace sandbox/core => ../core

require sandbox/core/sdk v0.0.0

replace sandbox/core/sdk => ../core/sdk

require sandbox/policies v0.0.0

replace sandbox/policies => ../policies

require sandbox/adapters/mcp v0.0.0

replace sandbox/adapters/mcp => ../adapters/mcp

require sandbox/adapters/cli v0.0.0

replace sandbox/adapters/cli => ../adapters/cli
