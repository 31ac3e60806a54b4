# shellcheck shell=bash
# What the scripts in this folder share: finding the project's files, and fetching pinned tools into .tools/.

cd -P "$(dirname "${BASH_SOURCE[0]}")/.." || exit
# shellcheck disable=SC2034 # The scripts use it.
tools=${SANDBOX_TOOLS:-$PWD/.tools}
# shellcheck disable=SC2034
bundle=adapters/http/console/bundle
export CGO_ENABLED=0

# The commit of the last release.
release=c8efaf79d1e25722b720034bd1b319f28378cbe6

# unpack_release DIR puts that release's source in a folder.
unpack_release() {
  if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
    echo "This needs the released commit ${release:0:7}, which this clone lacks: run git fetch --unshallow." >&2
    exit 1
  fi
  git archive "$release" | tar -x -C "$1"
}

# modules CGO prints the workspace's module folders that are built with CGO_ENABLED=CGO.
modules() {
  local dir cgo
  go list -m -f '{{.Dir}}' | while read -r dir; do
    cgo=0
    if grep -q tree-sitter "$dir/go.mod"; then cgo=1; fi
    if [[ $cgo == "$1" ]]; then echo ".${dir#"$PWD"}"; fi
  done
}

# packages CGO prints the package patterns of those modules.
packages() {
  modules "$1" | sed 's|$|/...|'
}

# go_tool PACKAGE@VERSION puts a Go program on the PATH.
go_tool() {
  local dir=$tools/${1##*/}
  [[ -x $dir/$(basename "${1%@*}") ]] || GOBIN=$dir go install "$1"
  PATH=$dir:$PATH
}

# npm_install FOLDER installs what the folder's lock file lists, unless that is there already.
npm_install() {
  [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] ||
    npm ci --prefix "$1" --prefer-offline --fetch-retries 1 --ignore-scripts --no-audit --no-fund --silent
}

use_npm_tools() {
  npm_install .ci || return
  PATH=$PWD/.ci/node_modules/.bin:$PATH
}

# use_daemon [SCRIPT ARGUMENT] exports a DOCKER_HOST that has the tests' image. A private daemon is stopped when the script ends.
# shellcheck disable=SC2120 # Most callers take the default.
use_daemon() {
  local address
  coproc daemon { eval "exec ${SANDBOX_TEST_EXEC:-} bash .ci/${*:-docker-daemon}"; }
  # shellcheck disable=SC2154 # coproc sets daemon_PID.
  daemon_pid=$daemon_PID daemon_input=${daemon[1]}
  trap stop_daemon EXIT
  read -r address <&"${daemon[0]}" && export DOCKER_HOST=$address
}

stop_daemon() {
  exec {daemon_input}>&-
  wait "$daemon_pid" || true
}

# install_test_packages gets what it can of the Debian packages that tests use.
install_test_packages() {
  local packages=(python3 python3-{numpy,pandas,matplotlib,nbformat,networkx,scipy,requests,pip,six,pil,plotly,altair,ipython,jinja2} curl iproute2 nats-server g++)
  command -v chromium >/dev/null || packages+=(chromium)
  command -v firefox >/dev/null || packages+=(firefox-esr)
  # A rustup toolchain is in a home that the tests' ordinary user can't enter.
  [[ -x /usr/bin/rustc ]] || packages+=(rustc)
  [[ -x /usr/bin/javac ]] || packages+=(default-jdk-headless)
  apt_install "${packages[@]}"
}

# apt_install PACKAGE... installs those that are missing. It fails where it would have to ask for a password.
apt_install() {
  local package missing=() as_root=()
  command -v apt-get >/dev/null || return
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    # Only CI may use sudo unasked: a developer's machine is not ours to change.
    [[ ${CI:-} == true ]] || return
    as_root=(sudo -n)
  fi
  "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}
