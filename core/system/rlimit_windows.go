package system

func openFileLimit() int64 { return 0 }
