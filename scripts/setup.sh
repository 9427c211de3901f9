# Sourced by the other scripts: finds what is missing, installs it where it can, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(g++ cmake ninja-build ccache libasmjit-dev libboost-dev libicu-dev
  libeigen3-dev libsuitesparse-dev libcli11-dev libfmt-dev libfast-float-dev nlohmann-json3-dev
  libsbml5-dev libyaml-cpp-dev libzip-dev libpugixml-dev libcpp-httplib-dev librandom123-dev
  opencl-c-headers pkgconf python3-sympy)
test_packages=(libgtest-dev python3-dev python3-venv chromium ocl-icd-libopencl1 pocl-opencl-icd)
lint_packages=(clang-format-19 clang-tidy-19)

# Installs those of the named Debian packages that are missing. Elsewhere CMake will tell.
install_packages() {
  command -v dpkg-query >/dev/null && command -v apt-get >/dev/null || return 0
  local installed missing=() package as_root=()
  installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    grep -qxF "$package installed" <<<"$installed" || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing the missing packages: ${missing[*]}" >&2
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

list_requirements() {
  cat >&2 <<'LIST'
odesmith needs a C++20 compiler, CMake 3.21, Ninja, asmjit, Boost (headers), Eigen, ICU,
SuiteSparse, CLI11, fmt, fast_float, nlohmann-json, libSBML, yaml-cpp, libzip, pugixml, Random123,
cpp-httplib and OpenCL's headers; its tests need GoogleTest, Python 3.10, Chromium and PoCL too.
Install them with your package manager, then run this again.
LIST
}

# configure PRESET [CMAKE OPTIONS]
configure() {
  local log
  log=$(cd "$root" && cmake --preset "$@" 2>&1) && return 0
  echo "$log" >&2
  list_requirements
  return 1
}

# build PRESET; one job a core, since the compiler needs much memory.
build() {
  (cd "$root" && cmake --build --preset "$1" --parallel "$(getconf _NPROCESSORS_ONLN)" >&2)
}

# The Python tools of the tests and the linters.
install_python_tools() {
  local venv=$root/build/venv
  cmp -s "$root/requirements-dev.txt" "$venv/requirements.txt" && return 0
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$root/requirements-dev.txt" >&2
  cp "$root/requirements-dev.txt" "$venv/requirements.txt"
}

# Builds the wheel into build/dist, and installs it among those tools.
install_wheel() {
  local pip=("$root/build/venv/bin/pip" --quiet --disable-pip-version-check)
  # ccache knows the main build's files only under CMake's name for the compiler.
  CXX=${CXX:-c++} "${pip[@]}" wheel --no-build-isolation --no-deps --wheel-dir "$root/build/dist" \
    ${CI:+--config-settings=cmake.define.ODESMITH_WERROR=ON} "$root" >&2
  "${pip[@]}" install --force-reinstall --no-deps "$root"/build/dist/odesmith-*.whl >&2
}

install_modelica_library() {
  [ -d "$root/build/msl" ] ||
    micromamba create --quiet --yes --prefix "$root/build/msl" --channel conda-forge omsl=3.2.3
}
