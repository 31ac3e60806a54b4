# shellcheck shell=bash
# A shell that keeps its variables between cells. It speaks the interpreters' protocol on descriptor 3, and each message
# is the path of a cell. Beside that is a file that sets the cell's environment variables.
trap 'return 130 2>/dev/null' INT
printf '5\nready' >&3
while IFS= builtin read -r sandbox_size <&3 && builtin read -r -N "$sandbox_size" sandbox_cell <&3; do
	# shellcheck source=/dev/null
	builtin source "$sandbox_cell.env"
	# A stray break or continue ends this loop, and not the outer one.
	# shellcheck source=/dev/null disable=SC2043
	for _ in once; do builtin source "$sandbox_cell" 3>&-; done
	builtin printf '8\ndone\0%03d' "$?" >&3
	builtin set +eu
done
