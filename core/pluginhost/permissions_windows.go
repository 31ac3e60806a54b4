package pluginhost

// checkPermissions has no modes to read on Windows, and does not read access control lists.
func checkPermissions(string, seenFiles) error { return nil }
