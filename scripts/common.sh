# shellcheck shell=bash
# shellcheck disable=SC2034  # The scripts that source this file use its variables.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Debian's Python, which sees Debian's NumPy whatever comes first on PATH.
python=/usr/bin/python3

llvm=19
product_packages=(g++ cmake ninja-build pkgconf libfmt-dev libhwy-dev libpng-dev libxxhash-dev libzip-dev
  libtomlplusplus-dev nlohmann-json3-dev "liblldb-$llvm-dev")
lldb_packages=("lldb-$llvm" "python3-lldb-$llvm")

# Installs those of the named Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian. Going on, in the hope that these are installed: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2 || echo "Going on with the package lists at hand." >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# build_in FOLDER [CMAKE OPTION...]. An option -S names another source than the root.
build_in() {
  local folder=$root/$1
  shift
  cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING "$@" >&2
  cmake --build "$folder" --parallel "$(nproc)" >&2
}
