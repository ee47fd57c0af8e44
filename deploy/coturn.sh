#!/bin/sh
# Starts Compose's coturn, with the embedded one's settings. A file keeps the secret off the command line.
set -eu
: "${TURN_ADDRESS:?set it in .env to the public IPv4 address}" "${TURN_PASSWORD:?run ./make-passwords.sh}"
umask 077
folder=$(mktemp -d)
{
    cat "$(dirname "$0")/coturn.conf"
    echo "static-auth-secret=$TURN_PASSWORD"
    # The first line keeps coturn from taking its public address for its private one, which it must refuse.
    echo "external-ip=$TURN_ADDRESS/$TURN_ADDRESS"
    echo "external-ip=$TURN_ADDRESS"
} > "$folder/turnserver.conf"
exec turnserver -c "$folder/turnserver.conf" "$@"
