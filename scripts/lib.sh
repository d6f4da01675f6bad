# shellcheck shell=bash
# Shared by the scripts here, which source it from the top of the checkout.

SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
TARGET=$(realpath -m "${CARGO_TARGET_DIR:-target}")

use_release_build() {
  cargo build --release --locked
  PATH=$TARGET/release:$PATH
}

# Takes PROGRAM or PROGRAM:PACKAGE. Installs what is missing where apt can; elsewhere names it.
need() {
  local item missing=() elevate=()
  for item; do
    command -v "${item%:*}" > /dev/null || missing+=("${item#*:}")
  done
  ((${#missing[@]})) || return 0
  if ! command -v apt-get > /dev/null; then
    echo "Please install these first: ${missing[*]}" >&2
    return 1
  fi
  echo "Installing: ${missing[*]}" >&2
  ((EUID == 0)) || elevate=(sudo)
  "${elevate[@]}" apt-get update -qq
  "${elevate[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}"
}
