# shellcheck shell=bash
# shellcheck disable=SC2034  # The scripts that source this file use its variables.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Debian's Python, which sees Debian's NumPy whatever comes first on PATH.
python=/usr/bin/python3

llvm=19
product_packages=(g++ cmake ninja-build pkgconf libfmt-dev libhwy-dev libpng-dev libxxhash-dev libzip-dev
  libcpp-httplib-dev libdeflate-dev libdw-dev libeigen3-dev libelf-dev libtomlplusplus-dev
  libutfcpp-dev libzydis-dev nlohmann-json3-dev zlib1g-dev)
lldb_packages=("lldb-$llvm" "python3-lldb-$llvm" "liblldb-$llvm-dev")

# Installs those of the named Debian packages that are missing. It never removes one to make room.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Install your distribution's equivalents of these Debian packages:" >&2
    printf '  %s\n' "$@" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || { echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2 && return 1; }
    as_root=(sudo)
  fi
  echo "Installing${as_root[0]:+ with sudo}: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 || echo "Going on with the package lists at hand." >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-remove --no-install-recommends "${missing[@]}" >/dev/null
}

project_version() { sed -n 's/^project(tensorloupe VERSION \([0-9.]*\).*/\1/p' "$root/CMakeLists.txt"; }

# conda_tools NAME PACKAGE...: prints the folder of an environment with those packages of conda-forge, which it makes once.
conda_tools() {
  local folder=$root/build/conda/$1
  shift
  if [[ $(cat "$folder/packages" 2>/dev/null) != "$*" ]]; then
    command -v micromamba >/dev/null || { echo "$0 needs micromamba, for these of conda-forge: $*" >&2 && return 1; }
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2 || return
    echo "$*" >"$folder/packages"
  fi
  echo "$folder"
}

# build_preset NAME [CMAKE OPTION...]
build_preset() (
  cd "$root" || exit
  cmake --log-level=WARNING --preset "$@" >/dev/null
  cmake --build --preset "$1" >&2
)

# The path of the user's LLDB: the plain one, or else the newest.
find_lldb() {
  command -v lldb || command -v "$(compgen -c lldb- | grep -x 'lldb-[0-9]*' | sort -V | tail -n 1)"
}
