module sandbox/plugins/bash

go 1.26.0

require sandbox/core/sdk v0.0.0

replace sandbox/core/sdk => ../../core/sdk
