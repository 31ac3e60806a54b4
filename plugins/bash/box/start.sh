# shellcheck shell=bash
# Bash reads this as $BASH_ENV, before it opens the script.
#
# Bash reads a script while it runs it, so one that wrote to its own file would stop early. It is therefore made to open
# a copy, which starts with a call of sandbox_start on its first line.
sandbox_copy=${BASH_ENV%/*}/copy
sandbox_packages=${BASH_ENV%/support/*}/packages
sandbox_seed=${BASH_ENV%/support/*}/seed/start.sh
sandbox_start() { unset -f sandbox_start; }

if [[ ! -e $sandbox_copy/${0##*/} ]]; then
	sandbox_start
elif [[ $0 != /* ]]; then
	# The same name opens the copy from its folder, so $0 and messages don't change.
	cd "$sandbox_copy" || exit
	sandbox_start() {
		cd "$OLDPWD" || exit
		unset OLDPWD
		export OLDPWD
		unset -f sandbox_start
	}
elif [[ $0 == "$sandbox_copy"/* ]]; then
	:
elif [[ $(<"$0") == *"${0##*/}"* ]]; then
	# A script that starts in another folder has an absolute name, which changes only if the script mentions it.
	exec "$BASH" -- "$sandbox_copy/${0##*/}" "$@"
else
	sandbox_start
fi

if [[ -d $sandbox_packages ]]; then
	export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$sandbox_packages
fi
if ! type -P python >/dev/null && type -P python3 >/dev/null; then
	PATH=$PATH:${BASH_ENV%/*}/bin
fi
unset BASH_ENV
# A project's seed, such as a build cache, brings a script that puts it in place.
if [[ -f $sandbox_seed ]]; then
	"$BASH" "$sandbox_seed"
fi
unset sandbox_copy sandbox_packages sandbox_seed
