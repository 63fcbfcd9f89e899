#!/bin/sh
# Builds .venv with the versions in envs/requirements.txt. `make install` runs it in the project root.
# $1 selects the interpreter, as a version or a path; the default is the one in .python-version.
set -eu
project=$PWD
python=${1:-$(cat .python-version)}

fail() {
    printf 'error: %s\n' "$1" >&2
    exit 1
}

if ! command -v uv >/dev/null; then
    # From the root directory, since pyenv's python3 fails here if it lacks .python-version's release.
    (cd / && python3 -m venv "$project/.uv" &&
        "$project/.uv/bin/pip" install --quiet --constraint "$project/envs/requirements.txt" uv) ||
        fail "uv is not on PATH, and python3 could not install it. Install uv \
(https://docs.astral.sh/uv/getting-started/installation/), or Python with its venv module \
(Debian and Ubuntu: apt install python3-venv)."
    PATH=$project/.uv/bin:$PATH
fi

uv venv --quiet --clear --python "$python" .venv &&
    .venv/bin/python -c 'import sys; sys.exit(sys.version_info[:2] < (3, 14))' ||
    fail "morphovote requires Python 3.14 or later, and uv could neither find nor download such a \
Python for '$python'. Install one (pyenv install 3.14, or conda create -c conda-forge -n py314 \
python=3.14) and run: make install PYTHON=/path/to/python3.14"

# Snakemake's dependency `immutables` is a C extension with no wheel for Python 3.14.
get_build_variable() {
    .venv/bin/python -c "import sysconfig; print(sysconfig.get_config_var('$1'))"
}
compiler=${CC:-$(get_build_variable CC)}
command -v "${compiler%% *}" >/dev/null ||
    fail "Snakemake requires a C compiler to install, and '${compiler%% *}' is not on PATH. Install \
one (Debian and Ubuntu: apt install gcc; RHEL: dnf install gcc; macOS: xcode-select --install; a \
cluster: module load gcc), or set CC."
[ -f "$(get_build_variable INCLUDEPY)/Python.h" ] ||
    fail "Snakemake requires Python's C headers to install, and Python.h is missing. Install them \
(Debian and Ubuntu: apt install python3.14-dev; RHEL: dnf install python3.14-devel)."

uv pip install --python .venv/bin/python --compile-bytecode --constraint envs/requirements.txt \
    --editable . --group dev
# uv compiles no editable package, and with PYTHONDONTWRITEBYTECODE every job would compile it again.
.venv/bin/python -m compileall -q scripts
