"""Fetching a URL once, politely, into the user's cache."""

import hashlib
import os
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from samehand.errors import PageError, SamehandError
from samehand.files import atomic_write
from samehand.version import __version__

if TYPE_CHECKING:
    import httpx

MAX_DOWNLOAD_BYTES = 2 * 2**30
"""An uncompressed colour page at the pixel limit takes 1.2 GB."""

_SILENCE_SECONDS = 60  # Image servers may convert a master file before they answer.
_CONNECT_SECONDS = 10
_DOWNLOAD_SECONDS = 1800
_PAUSES = (0.5, 1.0, 2.0)  # Seconds before each retry, unless the server names a time.
_LONGEST_PAUSE = 120
_PASSING = frozenset({408, 429, 500, 502, 503, 504})

_connections = threading.Semaphore(4)  # Libraries block clients that open many.
_resume_at: dict[str, float] = {}  # For each host that asked for a pause, when it ends.


class RefusedError(PageError):
    """The server answered, and asking again would not help."""


def is_url(text: str) -> bool:
    """Whether `text` is an address that we would download."""
    return text[:8].lower().startswith(("http://", "https://"))


def cache_path(url: str) -> Path:
    """Where the download of `url` is kept."""
    import platformdirs

    folder = os.environ.get("SAMEHAND_CACHE") or platformdirs.user_cache_dir("samehand")
    return Path(folder, "downloads", hashlib.sha256(url.encode(errors="replace")).hexdigest())


def fetch(url: str, target: Path, check: Callable[[BinaryIO], object]) -> Path:
    """Download to `target`, unless `check` raises for what came, such as a page to sign in on."""
    import httpx

    try:
        host = httpx.URL(url).netloc.decode()
        for pause in (*_PAUSES, None):
            with _connections:
                _wait_for(host)
                try:
                    with _client().stream("GET", url) as response:
                        if response.is_success:
                            _save(response, target, check)
                            return target
                    fault = f"the server answered {response.status_code} {response.reason_phrase}"
                    if response.status_code not in _PASSING:
                        raise RefusedError(f"{fault}; check the address, and that it is public")
                    _resume_at[host] = max(_resume_at.get(host, 0), _retry_time(response))
                except (httpx.TimeoutException, httpx.NetworkError, httpx.ProtocolError) as error:
                    fault = f"the download failed ({error or type(error).__name__})"
            if pause is not None:
                time.sleep(pause)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError) as error:
        raise PageError(f"it cannot be downloaded ({error}); check the address") from error
    raise PageError(f"{fault}; run the command again later, and it will resume")


@cache
def _client() -> "httpx.Client":
    import httpx

    return httpx.Client(
        headers={"User-Agent": f"samehand/{__version__}"},
        timeout=httpx.Timeout(_SILENCE_SECONDS, connect=_CONNECT_SECONDS),
        follow_redirects=True,
    )


def _wait_for(host: str) -> None:
    seconds = _resume_at.get(host, 0) - time.time()
    if seconds > _LONGEST_PAUSE:
        raise PageError(
            f"the server asked for a pause of {seconds / 60:,.0f} minutes; run the command again"
            " then, and it will resume"
        )
    if seconds > 0:
        time.sleep(seconds)


def _retry_time(response: "httpx.Response") -> float:
    """When Retry-After, in seconds or as a date, lets us ask again."""
    from email.utils import mktime_tz, parsedate_tz

    value = response.headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return time.time() + float(value)
    date = parsedate_tz(value)
    return mktime_tz(date) if date else 0


def _save(response: "httpx.Response", target: Path, check: Callable[[BinaryIO], object]) -> None:
    too_large = PageError(f"the download is over the limit of {MAX_DOWNLOAD_BYTES >> 30} GB")
    length = response.headers.get("Content-Length", "")
    if length.isdecimal() and int(length) > MAX_DOWNLOAD_BYTES:
        raise too_large
    deadline = time.monotonic() + _DOWNLOAD_SECONDS
    try:
        with atomic_write(target) as file:
            for chunk in response.iter_bytes():
                file.write(chunk)
                if file.tell() > MAX_DOWNLOAD_BYTES:
                    raise too_large
                if time.monotonic() > deadline:
                    raise PageError(f"the download took over {_DOWNLOAD_SECONDS // 60} minutes")
            file.flush()
            with Path(file.name).open("rb") as written:
                check(written)
    except PageError:
        raise
    except SamehandError as error:
        raise PageError(f"{error}; set SAMEHAND_CACHE to a folder with room") from error
