"""One trip to the provider and back. Nothing is stored when it begins.

The browser keeps the attempt's text, and shows it again with the code. The state, the nonce and the PKCE
verifier are derived from that text with a key that only the nodes have. So any node can finish the attempt,
nobody can who lacks the text, and its holder cannot change the time in it.
"""

import base64
import hashlib
import hmac
import re
from dataclasses import dataclass

from realtime.access.tokens import new_secret
from realtime.errors import Refusal

MAX_SECONDS = 30 * 60
_TEXT = re.compile(r"[0-9]{1,17}\.[\w-]{22}", re.ASCII)


def _encode(digest: bytes) -> str:
    return base64.urlsafe_b64encode(digest).rstrip(b"=").decode()


@dataclass(frozen=True, slots=True, repr=False)
class Attempt:
    key: bytes
    text: str

    @classmethod
    def begin(cls, key: bytes, now: float) -> "Attempt":
        return cls(key, f"{int(now * 1e6)}.{new_secret()}")

    @classmethod
    def resume(cls, key: bytes, now: float, text: str, state: str) -> "Attempt":
        attempt = cls(key, text)
        if not (_TEXT.fullmatch(text) and attempt.has_state(state)):
            raise Refusal("sso.not_begun_here")
        if now - attempt.began > MAX_SECONDS:
            raise Refusal("sso.too_slow")
        return attempt

    def has_state(self, state: str) -> bool:
        return hmac.compare_digest(self.state.encode(), state.encode())

    @property
    def began(self) -> float:
        return int(self.text.partition(".")[0]) / 1e6

    @property
    def state(self) -> str:
        return self._derive("state")

    @property
    def nonce(self) -> str:
        return self._derive("nonce")

    @property
    def verifier(self) -> str:
        return self._derive("verifier")

    @property
    def challenge(self) -> str:
        return _encode(hashlib.sha256(self.verifier.encode()).digest())

    def _derive(self, purpose: str) -> str:
        return _encode(hmac.digest(self.key, f"{purpose}:{self.text}".encode(), "sha256"))
