module sandbox/e2e

go 1.26.0
