#!/bin/sh
# install.sh FOLDER cuda|cpu [INDEX]: a virtual environment with the pinned dependencies.
# INDEX is where torch's CPU build comes from. Without it, pip looks where it usually does.
set -eu
folder=$1 variant=$2 index=${3:-}
pins=$(dirname "$0")/requirements.txt

python3 -m venv "$folder"
install() { "$folder/bin/pip" install --no-deps "$@"; }
case $variant in
cuda)
    install -r "$pins"
    ;;
cpu)
    grep -Ev '^(torch==|triton==|nvidia-|cuda-)' "$pins" | xargs "$folder/bin/pip" install --no-deps
    install ${index:+--index-url "$index"} "$(grep '^torch==' "$pins")+cpu"
    ;;
*)
    echo "VARIANT is cuda or cpu, not '$variant'" >&2
    exit 2
    ;;
esac
