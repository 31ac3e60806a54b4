package core

// NoAwakeSession is the error for an awake session that is not there.
func NoAwakeSession(id string) error {
	return Errorf(ErrNotFound, "there is no session %.80q: it was killed, has timed out, or is another caller's", id)
}
