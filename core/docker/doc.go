// Package docker makes each box a fresh container, through the API of a Docker or Podman daemon. The daemon may be on
// another machine: all that a box needs from the host reaches it in an image.
package docker
