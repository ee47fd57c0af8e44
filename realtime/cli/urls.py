"""Checks of the URLs given on the command line. No message repeats a URL, since it may hold a password."""

import re
from urllib.parse import SplitResult, urlsplit

from click import ClickException

_DATABASE_SCHEMES = ("postgresql", "postgres")
_REDIS_SCHEMES = ("redis", "rediss", "unix", "redis+sentinel", "rediss+sentinel")
_HOST_AND_PORT = re.compile(r"(?:\[[^\]]+\]|[^:\s]*)(?::(?P<port>[0-9]{1,5}))?")


def check_database_url(url: str) -> None:
    _split(url, "--database-url", _DATABASE_SCHEMES, "postgresql://user:password@host:5432/database")


def check_redis_url(url: str) -> None:
    parts = _split(url, "--redis-url", _REDIS_SCHEMES, "redis://:password@host:6379/0")
    if parts.scheme == "unix" and (parts.hostname or not parts.path):
        raise ClickException("--redis-url needs the socket's full path, as in unix:///run/redis/redis.sock.")
    if parts.scheme in {"redis", "rediss"} and not re.fullmatch(r"/?[0-9]*", parts.path):
        raise ClickException("--redis-url can only end in a database number, as in redis://host:6379/0.")


def public_url(url: str) -> str:
    """The URL without a final slash."""
    example = "https://example.org/watch"
    parts = _split(url, "--public-url", ("http", "https"), example)
    if not parts.hostname or "@" in parts.netloc or re.search(r"[?#\s]", url):
        raise ClickException(f"--public-url must have a host and at most a path, as in {example}.")
    return parts.geturl().rstrip("/")


def _split(url: str, option: str, schemes: tuple[str, ...], example: str) -> SplitResult:
    prefixes = tuple(f"{scheme}://" for scheme in schemes)
    if not url.startswith(prefixes):
        choices = f"{', '.join(prefixes[:-1])} or {prefixes[-1]}"
        raise ClickException(f"{option} must start with {choices}, as in {example}.")
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = None
    if parts is None or _has_spilled_password(parts) or not _has_valid_ports(parts):
        raise ClickException(
            f"{option} is malformed: write it like {example}, "
            "with any special character in a password percent-encoded (@ as %40, / as %2F)."
        )
    return parts


def _has_spilled_password(parts: SplitResult) -> bool:
    """An unescaped @, /, ? or # ends a password early, and the rest would show up in errors as a host."""
    query_names = [pair.partition("=")[0] for pair in parts.query.split("&")]
    path = parts.path if parts.scheme in (*_DATABASE_SCHEMES, *_REDIS_SCHEMES) and parts.netloc else ""
    return parts.netloc.count("@") > 1 or any("@" in text for text in (path, parts.fragment, *query_names))


def _has_valid_ports(parts: SplitResult) -> bool:
    # Several hosts may be listed, for PostgreSQL standbys or for Sentinels.
    matches = map(_HOST_AND_PORT.fullmatch, parts.netloc.rpartition("@")[2].split(","))
    return all(match and 0 < int(match["port"] or 1) < 65536 for match in matches)
