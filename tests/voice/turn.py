"""As much of a TURN client as it takes to ask what a relay would allow. It never sends a peer anything."""

import hashlib
import hmac
import secrets
import socket
import struct
from ipaddress import ip_address

from tests.support.waiting import PATIENCE

_COOKIE = bytes.fromhex("2112a442")
_ALLOCATE, _CREATE_PERMISSION = 0x003, 0x008
_USERNAME, _INTEGRITY, _ERROR, _PEER, _REALM, _NONCE = 0x06, 0x08, 0x09, 0x12, 0x14, 0x15
_RELAYED, _TRANSPORT = 0x16, 0x19

RELAY_HOST = "127.0.0.2"
"""`free_port` keeps a port by holding its UDP side on 127.0.0.1, so a relay listens here."""


def _attribute(kind, value):
    return struct.pack("!HH", kind, len(value)) + value + bytes(-len(value) % 4)


def _masked(data, request_id):
    return bytes(a ^ b for a, b in zip(data, _COOKIE + request_id, strict=False))


class TurnClient:
    """Over TCP, which needs no retries. Each request returns its error code, or 0."""

    def __init__(self, port, server):
        self._socket = socket.create_connection((RELAY_HOST, port), PATIENCE)
        self._username, self._password = server["username"].encode(), server["credential"].encode()
        self._challenge = self.relayed = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._socket.close()

    def allocate(self, protocol=socket.IPPROTO_UDP):
        wanted = _attribute(_TRANSPORT, bytes([protocol, 0, 0, 0]))
        code, self._challenge = self._ask(_ALLOCATE, secrets.token_bytes(12), wanted)
        assert code == 401
        code, reply = self._ask(_ALLOCATE, request_id := secrets.token_bytes(12), wanted)
        self.relayed = None if code else str(ip_address(_masked(reply[_RELAYED][4:], request_id)))
        return code

    def permit(self, peer):
        address, request_id = ip_address(peer), secrets.token_bytes(12)
        value = struct.pack("!HH", 1 if address.version == 4 else 2, 50000 ^ 0x2112)
        peer = _attribute(_PEER, value + _masked(address.packed, request_id))
        return self._ask(_CREATE_PERMISSION, request_id, peer)[0]

    def _ask(self, method, request_id, body):
        def header(length):
            return struct.pack("!HH", method, length) + _COOKIE + request_id

        if self._challenge:
            realm = self._challenge[_REALM]
            body += _attribute(_USERNAME, self._username) + _attribute(_REALM, realm)
            body += _attribute(_NONCE, self._challenge[_NONCE])
            key = hashlib.md5(b":".join([self._username, realm, self._password])).digest()
            body += _attribute(_INTEGRITY, hmac.digest(key, header(len(body) + 24) + body, "sha1"))
        self._socket.sendall(header(len(body)) + body)
        rest, reply = self._read(int.from_bytes(self._read(20)[2:4])), {}
        while rest:
            kind, length = struct.unpack_from("!HH", rest)
            reply[kind], rest = rest[4 : 4 + length], rest[4 + length + -length % 4 :]
        return (100 * reply[_ERROR][2] + reply[_ERROR][3] if _ERROR in reply else 0), reply

    def _read(self, count):
        data = b""
        while len(data) < count:
            part = self._socket.recv(count - len(data))
            assert part, "the relay hung up"
            data += part
        return data
