#!/bin/sh
# Saves a backup of compose.yaml's data to a new file, which only this user can read.
# The container writes to a pipe, so it cannot set the file's mode itself.
set -eu
file=${1:?name the file to write}
if [ -e "$file" ]; then
    echo "$file already exists: choose another name, or remove it first." >&2
    exit 1
fi
draft=$(mktemp -- "$file.partial-XXXXXX")
trap 'rm -f -- "$draft"' EXIT
docker compose --file "$(dirname "$0")/compose.yaml" run --rm -T matinee backup - > "$draft"
mv -- "$draft" "$file"
echo "Saved a backup to $file. To keep uploaded films, copy /data/uploads from a node too."
