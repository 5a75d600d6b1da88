#!/bin/sh
# Fills Soloist's folder, all but runtime/ (Node and tini). Run it at the top of a built checkout: assemble.sh FOLDER
set -eu
umask 022
folder=${1:?Name the folder to fill.}

mkdir -p "$folder"
# dist/ holds its libraries. The lock file tells a scanner which.
cp -R dist package.json package-lock.json "$folder"
cp infra/image/setup.sh "$folder/setup"
# No shell script stands in front of Node, since a shell drops variables whose names hold a hyphen.
sed -i '1s|^#!.*|#!/usr/local/lib/soloist/runtime/bin/node|' "$folder/dist/infra/cli/main.js"
cc -O2 -Wall -shared -fPIC -s -o "$folder/preload.so" infra/image/preload.c
chmod -R u=rwX,go=rX "$folder"
chmod 755 "$folder/setup"
