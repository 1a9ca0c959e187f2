# shellcheck shell=bash
# Functions that install what is missing, and do nothing otherwise. Source this from the repository's root.

WASM_TARGET=wasm32-unknown-unknown
# loader/build.rs looks here when the default compiler lacks the target.
WASM_TOOLCHAIN=${XDG_CACHE_HOME:-$HOME/.cache}/nearmesh/wasm-toolchain
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin:/usr/sbin:/sbin

fail() {
  echo "error: $*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }

as_root() { if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi; }

# Each argument is PROGRAM:PACKAGE, with Debian's name for the package.
need_programs() {
  local pair packages=()
  for pair; do has "${pair%:*}" || packages+=("${pair#*:}"); done
  ((${#packages[@]})) || return 0
  has apt-get || fail "install these with your package manager, then try again: ${packages[*]}"
  echo "Installing ${packages[*]}" >&2
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300)
  as_root "${apt[@]}" update >&2 || echo "warning: some package lists could not be refreshed" >&2
  as_root "${apt[@]}" install -y --no-install-recommends "${packages[@]}" >/dev/null
  # Debian starts the servers that it installs, and the tests run their own.
  for pair in "${packages[@]}"; do
    if [[ -d /run/systemd/system && $pair =~ ^(coturn|nginx|redis-server)$ ]]; then as_root systemctl disable --now "$pair"; fi
  done
}

# Ubuntu's browsers are snaps, or scripts that start one. A snap cannot start in the tests' namespace.
is_snap() { [[ $1 == /snap/* || $(readlink -f "$1") == */snap ]] || grep -qI /snap/bin/ "$1"; }

# Usage: need_browser VARIABLE PACKAGE [OTHER_NAME...]. Exports the browser's path as VARIABLE, unless that is set.
# PACKAGE is Debian's name for both the package and its program.
need_browser() {
  local variable=$1 package=$2 name path
  shift
  [[ -z ${!variable-} ]] || return 0
  for name; do
    while read -r path; do
      if ! is_snap "$path"; then export "$variable=$path" && return; fi
    done < <(type -ap "$name")
  done
  if has "$package" || ! has apt-get || [[ $(sed -n '/^ID\(_LIKE\)\?=/p' "${OS_RELEASE:-/etc/os-release}") == *ubuntu* ]]; then
    fail "the tests need one of these, and not as a snap: $*. Install its maker's own build, and put it on PATH or set $variable to its path."
  fi
  need_programs "$package:$package"
}

has_wasm_target() { [[ -d $("$1" --print target-libdir --target $WASM_TARGET 2>/dev/null) ]]; }

need_compilers() {
  has cargo || fail "nearmesh is built with Rust 1.95 or later. Install it from https://rustup.rs, then try again."
  need_programs cc:build-essential
  if has_wasm_target rustc || has_wasm_target "$WASM_TOOLCHAIN/bin/rustc"; then return; fi
  echo "Installing Rust's $WASM_TARGET target" >&2
  if has rustup && rustup target add $WASM_TARGET >&2; then return; fi
  has micromamba || fail "the $WASM_TARGET target is missing, and neither rustup nor micromamba could add it"
  echo "Taking a compiler that has it from conda-forge, into $WASM_TOOLCHAIN" >&2
  micromamba create -q -y -p "$WASM_TOOLCHAIN" -c conda-forge rust=1.96.0 rust-std-$WASM_TARGET=1.96.0 >&2
}

# Runs cargo from whichever toolchain has the wasm target.
wasm_cargo() {
  if has_wasm_target rustc; then cargo "$@"; else PATH=$WASM_TOOLCHAIN/bin:$PATH cargo "$@"; fi
}

need_node_modules() {
  has npm || fail "the tests need Node.js 20.19 or later, with npm"
  [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci >&2
}
