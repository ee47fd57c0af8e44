#!/bin/sh
# Writes random passwords for compose.yaml to .env.
set -eu
cd "$(dirname "$0")"
if [ -e .env ]; then
    # PostgreSQL keeps the password that it was first started with.
    echo "Keeping the passwords in $PWD/.env."
    exit
fi
umask 077
for service in POSTGRES REDIS GRAFANA; do
    echo "${service}_PASSWORD=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done > .env
echo "Wrote new passwords to $PWD/.env."
