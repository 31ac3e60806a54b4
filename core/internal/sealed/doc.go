// Package sealed makes files in memory that nobody can change, so that one can be handed to many boxes.
package sealed
