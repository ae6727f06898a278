#!/bin/sh
# Rebuild the packaged reference from pinned packages. Needs Debian 12, micromamba and the `reference` dependency group.
# Usage: scripts/build_reference.sh DOWNLOAD_FOLDER
set -eu
scripts=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"
[ -d conda ] || micromamba create -y -q -p "$PWD/conda" --no-deps -c conda-forge r-msigdbr=7.5.1 r-babelgene=22.9
if [ ! -d deb ]; then
    apt-get download r-bioc-org.hs.eg.db=3.16.0-1 r-bioc-go.db=3.16.0-1
    for package in r-bioc-*.deb; do dpkg -x "$package" deb; done
fi
python "$scripts/build_reference.py" .
