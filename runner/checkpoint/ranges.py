"""Byte ranges of the Hub's files, over kept connections.

The Hub's own client takes a body in 64 kB pieces, which holds one process to a fraction of the wire.
"""

import urllib.request
from collections.abc import Mapping
from urllib.parse import urljoin, urlsplit

import httpx2
import urllib3
from huggingface_hub.utils import build_hf_headers, parse_ratelimit_headers  # type: ignore[attr-defined]

from runner.errors import ModelyardError, first_line
from runner.runtime.processes import cores
from runner.runtime.retries import with_retries

TRIES = 10
BUSY = (408, 429, 500, 502, 503, 504)


class Refused(Exception):
    def __init__(self, status: int, headers: Mapping[str, str]) -> None:
        super().__init__(f"HTTP {status}")
        self.status, self.headers = status, headers


_FAULTS = (Refused, urllib3.exceptions.HTTPError, OSError)


def rate_limit_wait(headers: Mapping[str, str]) -> float:
    limit = parse_ratelimit_headers(headers)
    return limit.reset_in_seconds + 1 if limit and not limit.remaining else 0


class RangeReader:
    def __init__(self) -> None:
        self._headers = build_hf_headers() | {"Accept-Encoding": "identity"}
        self._pools: dict[str | None, urllib3.PoolManager] = {}
        self._proxies = urllib.request.getproxies()
        self._redirects: dict[str, str] = {}
        """The Hub redirected each URL to this address. The Hub limits how often it is asked, and its CDN does not."""

    def read(self, url: str, start: int, length: int, size: int) -> bytes:
        """Raises Refused for an answer that trying again will not change."""
        target = url

        def attempt() -> bytes:
            nonlocal target
            try:
                target = url
                target = self._redirects.get(url) or self._locate(url)
                return self._follow(url, target, start, length, size)
            except _FAULTS:
                self._redirects.pop(url, None)
                raise

        def tries(error: Exception) -> int:
            if isinstance(error, Refused) and error.status not in BUSY and _same_host(target, url):
                return 1  # only the CDN's signed URLs expire
            return TRIES if isinstance(error, _FAULTS) else 1

        try:
            return with_retries(attempt, tries, rate_limit_wait)
        except _FAULTS as error:
            if tries(error) == 1:
                raise
            broke = isinstance(error, urllib3.exceptions.ProtocolError)
            problem = "the connection broke" if broke else first_line(error).partition("?")[0]
        raise ModelyardError(
            f"Reading {urlsplit(url).path} from the Hub failed {TRIES} times: {problem}.",
            "Run the command again: finished shards are kept.",
        )

    def _locate(self, url: str) -> str:
        """Finds the file's address. It asks with no range, since the Hub would sign that range into the address."""
        target = url
        for _ in range(5):
            response = self._pool(target).urlopen("HEAD", target, headers=self._headers, redirect=False, retries=False)
            if response.status >= 400:
                raise Refused(response.status, response.headers)
            location = response.get_redirect_location()
            target = urljoin(target, location) if location else target
            if not location or not _same_host(target, url):
                break
        self._redirects[url] = target
        return target

    def _follow(self, url: str, target: str, start: int, length: int, size: int) -> bytes:
        for _ in range(5):
            headers = self._headers | {"Range": f"bytes={start}-{start + length - 1}"}
            if not _same_host(target, url):
                headers.pop("authorization", None)
            response = self._pool(target).urlopen(
                "GET", target, headers=headers, redirect=False, retries=False, preload_content=False
            )
            if response.status == 206 or (response.status == 200 and size <= max(length, 50_000_000)):
                data = response.read()
                data = data if response.status == 206 else data[start : start + length]
                if len(data) != length:
                    raise OSError(f"it sent {len(data)} of {length} bytes")
                return data
            if response.status == 200:
                response.close()
                raise ModelyardError("The Hub ignores byte ranges.", "Check HF_ENDPOINT and any proxy.")
            response.drain_conn()
            if not (location := response.get_redirect_location()):
                raise Refused(response.status, response.headers)
            target = urljoin(target, location)
        raise OSError("too many redirects")

    def _pool(self, url: str) -> urllib3.PoolManager:
        parts = urlsplit(url)
        proxy = self._proxies.get(parts.scheme) or self._proxies.get("all")
        if not proxy or urllib.request.proxy_bypass(parts.netloc):
            proxy = None
        key = f"{parts.scheme} {proxy}"
        if key not in self._pools:
            options = {"maxsize": 8 * cores(), "timeout": urllib3.Timeout(connect=10, read=60)}
            if parts.scheme == "https":
                options["ssl_context"] = httpx2.create_ssl_context()
            self._pools[key] = _proxied(proxy, options) if proxy else urllib3.PoolManager(**options)  # type: ignore[arg-type]
        return self._pools[key]


def _same_host(one: str, other: str) -> bool:
    return urlsplit(one)[:2] == urlsplit(other)[:2]


def _proxied(proxy: str, options: Mapping[str, object]) -> urllib3.PoolManager:
    parsed = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    headers = urllib3.make_headers(proxy_basic_auth=urllib.parse.unquote(parsed.auth or "") or None)
    return urllib3.ProxyManager(parsed._replace(auth=None).url, proxy_headers=headers, **options)  # type: ignore[arg-type]
