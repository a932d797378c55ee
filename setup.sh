#!/usr/bin/env bash
# Makes .venv and installs the project into it. Arguments go to pip in place of `-e .`.
set -euo pipefail
cd "$(dirname "$0")"
venv=${VENV:-.venv}
[ -x "$venv/bin/python" ] || "${PYTHON:-python3}" -m venv "$venv"
pip=("$venv/bin/python" -m pip --disable-pip-version-check install --quiet)

# On Linux, PyPI's torch is a CUDA build of several GB. Without a GPU, look for the CPU build: first
# wherever pip already looks, then on PyTorch's own index. If neither has it, PyPI's will do.
if [ "$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1 && ! "$venv/bin/python" -c 'import torch' 2>/dev/null; then
  "${pip[@]}" 'torch==2.13.0+cpu' 2>/dev/null ||
    "${pip[@]}" --retries 1 --timeout 15 torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu ||
    echo "No CPU build of torch was found, so the default build is installed." >&2
fi
[ $# -gt 0 ] || set -- -e .
"${pip[@]}" "$@"
