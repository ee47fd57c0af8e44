#!/bin/sh
# Starts Compose's coturn, with the embedded one's settings. A file keeps the secret off the command line.
set -eu
: "${TURN_ADDRESS:?set it in .env to the public IPv4 address}" "${TURN_PASSWORD:?run ./make-passwords.sh}"
settings=$(dirname "$0")/coturn.conf

# coturn relays to its own address whatever is denied, so that one has to be public.
awk -F '[=-]' -v address="$TURN_ADDRESS" '
    function number(text, part) {
        split(text, part, ".")
        return ((part[1] * 256 + part[2]) * 256 + part[3]) * 256 + part[4]
    }
    /^denied-peer-ip=[0-9]/ && number($4) <= number(address) && number(address) <= number($5) { denied = 1 }
    END { exit denied || address !~ /^[0-9]+[.][0-9]+[.][0-9]+[.][0-9]+$/ || address ~ /(^|[.])0[0-9]/ }
' "$settings" || {
    echo "TURN_ADDRESS must be a public IPv4 address, and $TURN_ADDRESS is not: set it in .env." >&2
    exit 1
}

umask 077
folder=$(mktemp -d)
{
    cat "$settings"
    echo "static-auth-secret=$TURN_PASSWORD"
    # The first line keeps coturn from taking its public address for its private one, which it must refuse.
    echo "external-ip=$TURN_ADDRESS/$TURN_ADDRESS"
    echo "external-ip=$TURN_ADDRESS"
} > "$folder/turnserver.conf"
exec turnserver -c "$folder/turnserver.conf" --use-auth-secret "$@"
