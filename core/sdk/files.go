package sdk

// InWorkDir places a request's file in the box's working folder, for a plan.
func InWorkDir(file *File) *File {
	return &File{Path: WorkDir + file.GetPath(), Content: file.GetContent()}
}
