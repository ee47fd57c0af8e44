"""A node's settings. Each is declared once, in `Config`, and the command line is built from that."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args
from urllib.parse import SplitResult, urlsplit

import idna
import platformdirs
from click import Choice, ClickException, FloatRange, IntRange, types

from consistency import Timing
from realtime.network import is_loopback, is_safe_url

T = TypeVar("T")
Network = IPv4Network | IPv6Network
RoomCreators = Literal["anyone", "accounts", "admins"]
Uploaders = Literal["library", "accounts", "anyone"]

MIN_POOL_SIZE = 3
_PORT: dict[str, Any] = {"type": IntRange(0, 65535), "metavar": "PORT"}
_FIXED_PORT: dict[str, Any] = {"type": IntRange(1, 65535), "metavar": "PORT"}
_SECONDS: dict[str, Any] = {"type": IntRange(0, 86400), "metavar": "SECONDS"}
_DAYS: dict[str, Any] = {"type": IntRange(1, 36500), "metavar": "DAYS"}
_GIB: dict[str, Any] = {"type": FloatRange(0, 2**20), "metavar": "GIB"}
_FOLDER: dict[str, Any] = {"type": types.Path(path_type=Path, readable=False), "metavar": "FOLDER"}
_FILE: dict[str, Any] = {"type": types.Path(exists=True, dir_okay=False, path_type=Path), "metavar": "FILE"}
_LOOPBACK = (ip_network("127.0.0.1"), ip_network("::1"))
_DATABASE_SCHEMES = ("postgresql", "postgres")
_REDIS_SCHEMES = ("redis", "rediss", "unix", "redis+sentinel", "rediss+sentinel")
_HOST_AND_PORT = re.compile(r"(?:\[[^\]]+\]|[^:\s]*)(?::(?P<port>[0-9]{1,5}))?")
_TURN_URL = re.compile(
    r"(?:stuns?(?!.*\?)|turns?):(?:\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9.-]+)"
    r"(?::(?P<port>[0-9]{1,5}))?(?:\?transport=(?:udp|tcp))?"
)


def parse_database_url(url: str) -> str:
    _split(url, "--database-url", _DATABASE_SCHEMES, "postgresql://user:password@host:5432/database")
    return url


def parse_redis_url(url: str) -> str:
    parts = _split(url, "--redis-url", _REDIS_SCHEMES, "redis://:password@host:6379/0")
    if parts.scheme == "unix" and (parts.hostname or not parts.path):
        raise ClickException("--redis-url needs the socket's full path, as in unix:///run/redis/redis.sock.")
    if parts.scheme in {"redis", "rediss"} and not re.fullmatch(r"/?[0-9]*", parts.path):
        raise ClickException("--redis-url can only end in a database number, as in redis://host:6379/0.")
    return url


def parse_public_url(url: str) -> str:
    """The URL without a final slash."""
    example = "https://example.org/watch"
    parts = _split(url, "--public-url", ("http", "https"), example)
    if not parts.hostname or "@" in parts.netloc or re.search(r"[?#\s]", url):
        raise ClickException(f"--public-url must have a host and at most a path, as in {example}.")
    return parts.geturl().rstrip("/")


def parse_domain(text: str) -> str:
    """The name as DNS has it, in lower-case ASCII, and its port unless that is 443."""
    given = re.fullmatch(r"(?i:https?://)?([^/:@]+?)\.?(?::([0-9]{1,5}))?/?", text.strip())
    try:
        name, port = (idna.encode(given[1], uts46=True).decode(), int(given[2] or 443)) if given else ("", 0)
    except UnicodeError:
        name, port = "", 0
    if not 0 < port < 65536 or name.rpartition(".")[2].isdigit():
        raise ClickException(
            "--domain takes one name, as in example.org, and no IP address, wildcard or path. "
            "For a path, also give --public-url."
        )
    return name if port == 443 else f"{name}:{port}"


def parse_acme_directory(url: str) -> str:
    _split(url, "--acme-directory", ("https",), "https://ca.example.org/acme/directory")
    return url


def parse_trusted_proxies(text: str) -> tuple[Network, ...]:
    try:
        return tuple(ip_network(part, strict=False) for part in text.replace(",", " ").split())
    except ValueError as error:
        raise ClickException(
            f"--trusted-proxies takes addresses or networks, as in 127.0.0.1,10.0.0.0/8, and {error}."
        ) from None


def parse_turn_url(text: str) -> tuple[str, ...]:
    urls = tuple(text.replace(",", " ").split())
    for url in urls:
        if not (match := _TURN_URL.fullmatch(url)) or not 0 < int(match["port"] or 1) < 65536:
            raise ClickException(
                "--turn-url takes addresses with commas between, as in "
                "turn:example.org:3478,turn:example.org:3478?transport=tcp."
            )
    return urls


def parse_turn_address(host: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9.-]+", host):
        raise ClickException("--turn-address takes a name or an IPv4 address, with no port.")
    return host


def parse_turn_secret(secret: str) -> str:
    """coturn's file has no way to quote."""
    if not re.fullmatch(r"[!-~]+", secret) or re.search("[\"';]", secret):
        raise ClickException("--turn-secret must be ASCII, with no spaces, quotes or semicolons.")
    return secret


def parse_sso_issuer(url: str) -> str:
    """Kept as it is given, since tokens must name exactly this."""
    if not is_safe_url(url) or re.search(r"[?#\s]", url):
        raise ClickException(
            "--sso-issuer takes the provider's https:// address, as in https://id.example.org/realms/school. "
            "Only one on this machine may use http://."
        )
    return url.removesuffix("/.well-known/openid-configuration")


def parse_sso_scopes(text: str) -> str:
    return " ".join(dict.fromkeys(["openid", *text.replace(",", " ").split()]))


def parse_media(folders: tuple[Path, ...]) -> tuple[Path, ...]:
    for folder in folders:
        try:
            os.scandir(folder.expanduser()).close()
        except OSError as error:
            raise ClickException(f"--media {folder} cannot be read as a folder: {error.strerror}.") from None
    return tuple(dict.fromkeys(Path(os.path.normpath(folder.expanduser().absolute())) for folder in folders))


def _split(url: str, option: str, schemes: tuple[str, ...], example: str) -> SplitResult:
    """No message repeats the URL, since it may hold a password."""
    prefixes = tuple(f"{scheme}://" for scheme in schemes)
    if not url.startswith(prefixes):
        choices = " or ".join(filter(None, [", ".join(prefixes[:-1]), prefixes[-1]]))
        raise ClickException(f"{option} must start with {choices}, as in {example}.")
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = None
    if parts is None or _has_unescaped_password(parts) or not _has_valid_ports(parts):
        raise ClickException(
            f"{option} is malformed: write it like {example}, "
            "with any special character in a password percent-encoded (@ as %40, / as %2F)."
        )
    return parts


def _has_unescaped_password(parts: SplitResult) -> bool:
    """An unescaped @, /, ? or # ends a password early, and the rest would show up in errors as a host."""
    query_names = [pair.partition("=")[0] for pair in parts.query.split("&")]
    path = parts.path if parts.scheme in (*_DATABASE_SCHEMES, *_REDIS_SCHEMES) and parts.netloc else ""
    return parts.netloc.count("@") > 1 or any("@" in text for text in (path, parts.fragment, *query_names))


def _has_valid_ports(parts: SplitResult) -> bool:
    # Several hosts may be listed, for PostgreSQL standbys or for Sentinels.
    matches = map(_HOST_AND_PORT.fullmatch, parts.netloc.rpartition("@")[2].split(","))
    return all(match and 0 < int(match["port"] or 1) < 65536 for match in matches)


def setting(default: T, summary: str, *, parse: Callable[[Any], T] | None = None, **option: Any) -> T:
    """A field that is also an option of `serve`: `stop_delay` is --stop-delay and MATINEE_STOP_DELAY.

    A field that is True by default becomes a --no-... flag. `parse` checks a given value and returns what to
    keep. The rest goes to `click.Option`: with `multiple=True` the option may be repeated, and gives a tuple.
    """
    return field(default=default, metadata={"parse": parse, "option": {"help": summary, **option}})


@dataclass(frozen=True, kw_only=True, repr=False)  # No repr, since the URLs may hold passwords.
class Config:
    host: str = setting("127.0.0.1", "Where to listen; 0.0.0.0 lets other machines in.", metavar="ADDRESS")
    port: int = setting(8080, "The port to listen on; 0 takes a free one.", **_PORT)
    workers: int = setting(
        1, "Processes that share the port; 0 is one for each core.", type=IntRange(0, 256), metavar="N"
    )
    data_dir: Path = setting(
        platformdirs.user_data_path("matinee"),
        "Where the embedded servers, uploads and the cache of films are kept.",
        **_FOLDER,
    )
    media: tuple[Path, ...] = setting(
        (),
        "A folder of films, which is only ever read. May be repeated.",
        parse=parse_media,
        multiple=True,
        **_FOLDER,
    )
    cache_size: float = setting(
        4, "The most that the cache of films may hold.", type=FloatRange(0.25, 2**20), metavar="GIB"
    )
    upload_dir: Path | None = setting(None, "Keep uploads here. Nodes of a cluster must share it.", **_FOLDER)
    uploaders: Uploaders = setting(
        "library",
        "Whose rooms take uploads: those who may use the library, all accounts, or anyone.",
        type=Choice(get_args(Uploaders)),
    )
    upload_quota: float = setting(100, "The most that all uploads may hold; 0 turns them off.", **_GIB)
    room_upload_quota: float = setting(30, "The most that one room's uploads may hold.", **_GIB)
    database_url: str = setting(
        "", "Use this PostgreSQL instead of the embedded servers.", parse=parse_database_url, metavar="URL"
    )
    """If empty, both URLs are filled in once the embedded servers run."""
    redis_url: str | None = setting(
        None,
        "Use this Redis. Nodes that share both URLs form one cluster.",
        parse=parse_redis_url,
        metavar="URL",
    )
    database_quota: float = setting(
        8, "The most that the database may hold.", type=FloatRange(0.01, 2**20), metavar="GIB"
    )
    database_wait: float = setting(
        20, "How long to wait at start-up for PostgreSQL, or older nodes.", **_SECONDS
    )
    pool_size: int = setting(
        16,
        "Each worker opens at most this many database connections, and 3 more.",
        type=IntRange(MIN_POOL_SIZE, 200),
        metavar="N",
    )
    stop_delay: float = setting(
        0, "When told to stop, look unready but go on serving for this long.", **_SECONDS
    )
    log_requests: bool = setting(False, "Log one line for each HTTP request.")
    public_url: str | None = setting(
        None,
        "The address that people open, for links. May have a path.",
        parse=parse_public_url,
        metavar="URL",
    )
    domain: str | None = setting(
        None,
        "Serve HTTPS at this name, with a certificate that renews itself. Accepts the authority's terms.",
        parse=parse_domain,
        metavar="NAME",
    )
    https_host: str | None = setting(None, "Listen for it here, not on every address.", metavar="ADDRESS")
    https_port: int | None = setting(None, "Listen here, if a router forwards 443 to it.", **_FIXED_PORT)
    http_port: int | None = setting(None, "Redirect HTTP here, if a router forwards 80 to it.", **_FIXED_PORT)
    acme_directory: str | None = setting(
        None, "Ask this authority, not Let's Encrypt.", parse=parse_acme_directory, metavar="URL"
    )
    acme_root: Path | None = setting(None, "The root certificate of that URL's server, in PEM.", **_FILE)
    metrics_port: int | None = setting(None, "Serve Prometheus metrics at /metrics on this port.", **_PORT)
    syncplay_port: int | None = setting(None, "Also speak Syncplay's protocol, on this port.", **_FIXED_PORT)
    syncplay_host: str | None = setting(None, "That port's address, if not --host.", metavar="ADDRESS")
    syncplay_cert: Path | None = setting(None, "Its certificate and chain, for TLS, in PEM.", **_FILE)
    syncplay_key: Path | None = setting(None, "That certificate's private key, in PEM.", **_FILE)
    syncplay_plain_text: bool = setting(False, "Let desktop players on other machines in without TLS.")
    turn_port: int | None = setting(
        None, "Run a relay for voice (coturn) on this port.", type=IntRange(1024, 65535), metavar="PORT"
    )
    turn_host: str | None = setting(
        None, "Where it listens; else everywhere with a --public-url, or else on --host.", metavar="ADDRESS"
    )
    turn_address: str | None = setting(
        None, "Its public name or address, if not the site's.", parse=parse_turn_address, metavar="HOST"
    )
    turn_url: tuple[str, ...] = setting(
        (),
        "Use your own coturn instead: addresses with commas between.",
        parse=parse_turn_url,
        metavar="URLS",
    )
    turn_secret: str | None = setting(
        None, "That coturn's static-auth-secret.", parse=parse_turn_secret, metavar="SECRET"
    )
    """Made up for the embedded one, once it runs."""
    rate_limits: bool = setting(True, "Turn rate limits off, for load tests.")
    trusted_proxies: tuple[Network, ...] = setting(
        (),
        "The proxies whose X-Forwarded-For is believed: addresses or networks, with commas between.",
        parse=parse_trusted_proxies,
        metavar="ADDRESSES",
    )
    guests: bool = setting(True, "Make no new guests, even with an invite.")
    sign_up: bool = setting(True, "Only administrators create accounts.")
    sso_issuer: str = setting(
        "", "Offer single sign-on at this OpenID Connect provider.", parse=parse_sso_issuer, metavar="URL"
    )
    sso_client_id: str = setting("", "This server's client id there.", metavar="ID")
    sso_client_secret: str = setting("", "Its secret. Give it as the variable.", metavar="SECRET")
    sso_client_secret_file: Path | None = setting(None, "Or read that secret from this file.", **_FILE)
    sso_label: str | None = setting(None, "The words on the button for single sign-on.", metavar="TEXT")
    sso_scopes: str = setting(
        "openid profile", "What to ask the provider for.", parse=parse_sso_scopes, metavar="SCOPES"
    )
    sso_groups_claim: str = setting("groups", "The claim that lists someone's groups.", metavar="NAME")
    sso_group: str | None = setting(None, "Single sign-on is only for this group.", metavar="GROUP")
    sso_admin_group: str | None = setting(None, "This group's members are administrators.", metavar="GROUP")
    sso_login_hours: float = setting(
        16, "How long a login by single sign-on lasts.", type=FloatRange(0.25, 720), metavar="HOURS"
    )
    sso_only: bool = setting(False, "Let nobody in by any other way, not even those who are signed in.")
    room_creators: RoomCreators = setting(
        "anyone", "Who may create rooms.", type=Choice(get_args(RoomCreators))
    )
    guest_retention: int = setting(180, "Delete guests who own no room after this long away.", **_DAYS)
    attendance_retention: int = setting(180, "Erase attendance after this long.", **_DAYS)
    room_retention: int | None = setting(None, "Delete rooms after this long unused.", **_DAYS)

    worker: int | None = None
    """This node's number among those that share its port."""
    timing: Timing = field(default_factory=Timing)

    @property
    def syncplay_address(self) -> str:
        """Caddy does not pass this port on, so with a domain it faces the network itself."""
        return self.syncplay_host or ((self.https_host or "") if self.domain else self.host)

    @property
    def turn_listens_on(self) -> str:
        """No web proxy can pass TURN on, so the relay of a public site has to face the network itself."""
        return self.turn_host or self.https_host or ("0.0.0.0" if self.public_url else self.host)

    def _apply_domain(self) -> None:
        """`replace` runs this again, on its own results."""
        site = f"https://{self.domain}"
        if not f"{self.public_url or site}/".startswith(f"{site}/"):
            raise ClickException(
                f"--domain makes the public URL {site}: leave --public-url out, or let it only add a path."
            )
        if not is_loopback(self.host):
            raise ClickException(
                "With --domain, others come in by HTTPS alone: leave --host out, or set it or MATINEE_HOST "
                "to 127.0.0.1. --https-host says where HTTPS listens."
            )
        if not all(network.is_loopback for network in self.trusted_proxies):
            raise ClickException(
                "With --domain, Matinee's own proxy must face the visitors: leave --trusted-proxies out, "
                "or behind another proxy, give --public-url in place of --domain."
            )
        object.__setattr__(self, "public_url", self.public_url or site)
        object.__setattr__(self, "trusted_proxies", _LOOPBACK)

    def _apply_sso(self) -> None:
        """`replace` runs this again, on its own results."""
        if file := self.sso_client_secret_file:
            if self.sso_client_secret:
                raise ClickException("Give the client secret or --sso-client-secret-file, not both.")
            try:
                object.__setattr__(self, "sso_client_secret", file.read_text("utf-8").strip())
            except (OSError, UnicodeError):
                raise ClickException(f"--sso-client-secret-file {file} cannot be read as text.") from None
            object.__setattr__(self, "sso_client_secret_file", None)
        if not (self.sso_client_id and self.sso_client_secret):
            raise ClickException(
                "--sso-issuer needs --sso-client-id too, and that client's secret, "
                "in MATINEE_SSO_CLIENT_SECRET or --sso-client-secret-file."
            )
        if not self.public_url:
            raise ClickException("--sso-issuer needs --public-url or --domain, for people to come back to.")
        if "" in (self.sso_group, self.sso_admin_group):
            raise ClickException("--sso-group and --sso-admin-group take a group's name, which is empty.")
        if self.sso_only:
            object.__setattr__(self, "guests", False)
            object.__setattr__(self, "sign_up", False)

    def __post_init__(self) -> None:
        if self.domain:
            self._apply_domain()
        elif self.https_host or self.https_port or self.http_port or self.acme_directory or self.acme_root:
            raise ClickException("The --https, --http and --acme options need --domain too.")
        if self.sso_issuer:
            self._apply_sso()
        elif any(getattr(self, f.name) != f.default for f in fields(self) if f.name.startswith("sso_")):
            raise ClickException("The other --sso options need --sso-issuer too.")
        if self.acme_root and not self.acme_directory:
            raise ClickException("--acme-root needs --acme-directory too.")
        if self.turn_port and self.turn_url:
            raise ClickException("Give --turn-port for the embedded relay or --turn-url for yours, not both.")
        if (self.turn_host or self.turn_address) and not self.turn_port:
            raise ClickException("--turn-host and --turn-address need --turn-port too, as in 3478.")
        if self.turn_url and not self.turn_secret:
            raise ClickException("--turn-url needs coturn's static-auth-secret too, in MATINEE_TURN_SECRET.")
        if self.redis_url and not self.database_url:
            raise ClickException(
                "--redis-url needs --database-url too: give both, or neither to use the embedded servers."
            )
        others = (self.syncplay_host, self.syncplay_cert, self.syncplay_key, self.syncplay_plain_text)
        if any(others) and not self.syncplay_port:
            raise ClickException("The other --syncplay options need --syncplay-port too, as in 8999.")
        if self.syncplay_key and not self.syncplay_cert:
            raise ClickException("--syncplay-key needs --syncplay-cert too.")
        secure = self.syncplay_cert or self.syncplay_plain_text or is_loopback(self.syncplay_address)
        if self.syncplay_port and not (secure or self.domain):
            raise ClickException(
                "Other machines would send their keys to --syncplay-port unencrypted. Give --syncplay-cert "
                "and --syncplay-key, or --domain, or on a network that you trust, --syncplay-plain-text."
            )
