module sandbox/policies

go 1.26.0
