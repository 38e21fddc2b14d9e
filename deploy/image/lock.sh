#!/bin/sh
# Brings requirements.txt in line with pyproject.toml, and keeps the pins that still fit.
# Arguments go to uv: --upgrade, or --upgrade-package NAME.
set -eu
cd "$(dirname "$0")"
uv pip compile --quiet --no-header --no-annotate --python-version 3.11 --python-platform x86_64-manylinux_2_36 \
    ../../pyproject.toml --output-file requirements.txt "$@"
