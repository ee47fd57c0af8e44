"""The port's certificate, which is read again once its files have changed."""

import ssl
from pathlib import Path

import structlog
from click import ClickException

log = structlog.get_logger(__name__)


class Certificate:
    def __init__(self, chain: Path, key: Path | None, *, may_come_later: bool = False) -> None:
        """With no `key`, the chain's file must hold it."""
        self._context: ssl.SSLContext | None = None
        self._chain, self._key = chain, key or chain
        self._loaded = self._tried = self._read_stamps()
        try:
            self._context = self._load()
        except OSError as error:
            if may_come_later:
                self._loaded = []
                return
            raise ClickException(
                "--syncplay-cert and --syncplay-key must be a certificate and its key, in PEM with no "
                f"password ({error.strerror})."
            ) from None

    def context(self) -> ssl.SSLContext | None:
        """A renewal writes two files, so a pair that does not fit keeps the last one that did."""
        if (stamps := self._read_stamps()) != self._loaded:
            try:
                self._context, self._loaded = self._load(), stamps
                log.info("Loaded Syncplay's new certificate")
            except OSError as error:  # Tried again each time, since the cause may lie outside the files.
                if stamps != self._tried:
                    log.warning("Keeping Syncplay's earlier certificate", reason=str(error))
            self._tried = stamps
        return self._context

    def _read_stamps(self) -> list[tuple[int, int, int]]:
        try:
            stats = [self._chain.stat(), self._key.stat()]
        except OSError:
            return []
        return [(stat.st_ino, stat.st_ctime_ns, stat.st_size) for stat in stats]

    def _load(self) -> ssl.SSLContext:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(self._chain, self._key, password="")  # Without one, OpenSSL would prompt.
        return context
