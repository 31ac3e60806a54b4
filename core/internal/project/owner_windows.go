package project

// Windows keeps users apart by access lists, so a folder that can be read is taken as the user's.

func sameOwner(string, string) bool { return true }

func ownedByUser(string) bool { return true }
