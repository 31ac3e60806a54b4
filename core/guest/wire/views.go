package wire

// View is a host folder that code may change. The host's own folder is never written.
type View struct {
	// Path is the view's folder in the box.
	Path string
	// Copy is set if the folder starts empty, and the host fills it. Otherwise it is an overlay.
	Copy bool `json:",omitempty"`
}

// Frames about a box's views, each of which is known by its index in [Setup.Views].
const (
	// KindViewTree holds an index. The tree that follows, up to its [KindTreeEnd], goes into that view.
	KindViewTree Kind = iota + 96
	// KindViewCopied holds an index, and says that the view is now a whole copy of the host's folder.
	KindViewCopied
	// KindListEdits holds an index. The guest answers with [KindEdit] frames, and then a [KindCollected].
	KindListEdits
	// KindEdit holds an [Edit].
	KindEdit
	// KindReadEdits holds a [ReadEdits]. The guest answers with a [KindFile] for each path, and then a [KindCollected].
	KindReadEdits
)

// Edit is a path at which a view may differ from the host's folder. No content follows it.
type Edit struct {
	// Attributes are nil if the view has nothing at the path.
	FileHeader
	Opaque    bool `json:",omitempty"`
	Unchanged bool `json:",omitempty"`
	Special   bool `json:",omitempty"`
}

// ReadEdits asks for regular files that a view has listed.
type ReadEdits struct {
	View  int
	Paths [][]byte
}

// MaxViewDepth bounds the folders that the guest has open at once while it lists a view.
const MaxViewDepth = 256
