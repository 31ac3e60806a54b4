package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

func exportSession(c *cli.Context, store core.Sessions) error {
	if c.NArg() != 2 || c.Args().Get(1) == "" {
		return errors.New("name one session and one folder, after any flags: see `sandbox sessions export --help`")
	}
	files, ok := store.(core.SessionFiles)
	if !ok {
		return errors.New("only a run can reach these sessions' files: run code that reads them")
	}
	return withSession(c, store, func(id core.SessionID) error {
		// A mistyped name must not leave an empty folder behind.
		if _, err := store.FindSession(c.Context, id); err != nil {
			return err
		}
		return export(c, files.ReadSessionFiles(id, ""), c.Args().Get(1))
	})
}

// export saves as much of a tree as it can, and names the rest.
func export(c *cli.Context, tree core.Tree, dir string) error {
	folder, err := core.OpenFolderSink(dir, core.FolderOptions{Replace: true, KeepMetadata: true})
	if err != nil {
		return fmt.Errorf("can't export to %s (%w): name a folder that you can write to", dir, err)
	}
	defer folder.Close()
	var saved, failed int
	var size core.Size
	var folders []core.Entry
	err = tree(c.Context, func(entry core.Entry, content io.Reader) error {
		_, err := folder.Save(entry, content)
		if err != nil {
			Say(c.App.ErrWriter, fmt.Sprintf("%q was left out: %v", entry.Path, err))
		}
		switch {
		case entry.Mode.IsDir() && err == nil:
			folders = append(folders, entry)
		case !entry.Mode.IsRegular():
		case err != nil:
			failed++
		default:
			saved, size = saved+1, size+entry.Size
		}
		return c.Err()
	})
	switch err = errors.Join(err, finishFolders(folder.Dir(), folders)); {
	case err != nil:
		return err
	case failed > 0:
		return fmt.Errorf("%d of %d files could not be saved in %s: name an empty folder that you can write to", failed, failed+saved, folder.Dir())
	}
	_, err = fmt.Fprintf(c.App.Writer, "Files exported to %s: %d (%s).\n", core.Printable(folder.Dir()), saved, size)
	return err
}

// finishFolders gives folders their times, and their permissions within the umask. That comes last and from the bottom up,
// because saving a file needs access to its folder and changes the folder's time.
func finishFolders(dir string, folders []core.Entry) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, folder := range slices.Backward(folders) {
		info, err := root.Lstat(folder.Path)
		if err == nil && info.IsDir() {
			err = errors.Join(root.Chtimes(folder.Path, time.Time{}, folder.ModTime), root.Chmod(folder.Path, info.Mode()&(folder.Mode|^os.ModePerm)))
		}
		if err != nil {
			return fmt.Errorf("the files were exported, but not their folders' permissions and times (%w): name an empty folder", err)
		}
	}
	return nil
}
