package core

import (
	"context"
	"time"
)

// Artifacts keeps callers' documents and snippets. Each method sees only the owner's, and gives [ErrNotFound] for
// another's. A change has reached the disk when its method returns. It is safe for concurrent use.
type Artifacts interface {
	// Create sets the artifact's ID, Revision and times.
	Create(ctx context.Context, owner Caller, artifact Artifact) (Artifact, error)
	Get(ctx context.Context, owner Caller, id string) (Artifact, error)
	// List gives the last changed first, without their content, and how many match in all.
	List(ctx context.Context, owner Caller, query ArtifactQuery) (page []Artifact, total int, err error)
	// Update has change edit the title, type, language or content, and nobody else's update comes between.
	Update(ctx context.Context, owner Caller, id string, change func(*Artifact) error) (Artifact, error)
	Delete(ctx context.Context, owner Caller, id string) error
}

// ArtifactCode is the type of an artifact that can be run.
const ArtifactCode = "code"

// Artifact is a titled piece of text.
type Artifact struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	Type     string `json:"artifact_type"`
	Language string `json:"language"`
	Content  string `json:"content"`
	// Revision counts from 1, and grows with each change.
	Revision int       `json:"revision"`
	Created  time.Time `json:"created_at"`
	Updated  time.Time `json:"updated_at"`
	// IdempotencyKey, if set, has Create return the artifact that the owner has created with that key, if there is one.
	IdempotencyKey string `json:"-"`
}

// ArtifactQuery picks artifacts. An empty field picks all.
type ArtifactQuery struct {
	// Search has words to find in the title or the content, in any order and letter case.
	Search, Type, Language string
	Limit, Offset          int
}
