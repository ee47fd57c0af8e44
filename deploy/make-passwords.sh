#!/bin/sh
# Writes random passwords for compose.yaml to .env.
set -eu
cd "$(dirname "$0")"
umask 077
touch .env
[ -z "$(tail -c 1 .env)" ] || echo >> .env
for service in POSTGRES REDIS GRAFANA TURN; do
    # Those that are there stay: PostgreSQL keeps the password that it was first started with.
    grep -q "^${service}_PASSWORD=" .env ||
        echo "${service}_PASSWORD=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >> .env
done
echo "The passwords are in $PWD/.env."
