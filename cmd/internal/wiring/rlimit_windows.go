package wiring

func openFileLimit() int64 { return 0 }
