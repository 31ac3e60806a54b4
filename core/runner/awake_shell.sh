# shellcheck shell=bash
# A shell that keeps its variables between cells. It speaks the interpreters' protocol on descriptor 3, and each message
# is the path of a cell. Beside that is a file that sets the cell's environment variables, none of whose names
# can start with SANDBOX_.
trap 'return 130 2>/dev/null' INT
printf '5\nready' >&3
while IFS= builtin read -r SANDBOX_SIZE <&3 && builtin read -r -N "$SANDBOX_SIZE" SANDBOX_CELL <&3; do
	# shellcheck source=/dev/null
	builtin source "$SANDBOX_CELL.env"
	# A stray break or continue ends this loop, and not the outer one.
	# shellcheck source=/dev/null disable=SC2043
	for _ in once; do builtin source "$SANDBOX_CELL" 3>&-; done
	builtin printf '8\ndone\0%03d' "$?" >&3
	builtin set +eu
done
