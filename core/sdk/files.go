package sdk

import "io/fs"

// InWorkDir places a request's file in the box's working folder, for a plan.
func InWorkDir(file *File) *File {
	return &File{Path: WorkDir + file.GetPath(), Content: file.GetContent()}
}

// Embedded gives the files beneath root, placed in a folder of the box such as SupportDir.
func Embedded(files fs.FS, root, folder string) ([]*File, error) {
	var placed []*File
	err := fs.WalkDir(files, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		placed = append(placed, &File{Path: folder + name[len(root+"/"):], Content: content})
		return err
	})
	return placed, err
}
