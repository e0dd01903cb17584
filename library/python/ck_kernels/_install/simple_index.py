"""Reads a package index (PEP 503), over HTTP or from a folder."""

from __future__ import annotations

import base64
import http.client
import netrc
import os
import platform
import re
import urllib.error
import urllib.request
from collections.abc import Sequence
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from ck_kernels import _runtime
from ck_kernels._errors import ArgumentError, PackError

CORE = "ck-kernels"
# `buildcfg index` lists there whose packs it has. No other index is searched for strangers' packs.
PACKAGES_FILE, PACKAGES_HEAD = "ck-packages.txt", "packages format=1"
_TIMEOUT = 30  # seconds
_LARGEST_PAGE = 16 << 20


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def without_password(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "****@", url, count=1)


class _Links(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.found: list[dict[str, str | None]] = []
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            self.found.append(dict(attrs))


class Index:
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/") + "/"
        self.core_version = _runtime.text(_runtime.library().ck_version()).partition("+")[0]
        self.packages = [CORE]
        self._plain = re.sub(r"(?<=://)[^/]*@", "", self.url, count=1)
        self._requirements: dict[str, str | None] = {}

    def __str__(self) -> str:
        return without_password(self.url)

    def is_ours(self) -> bool:
        """Whether it has ck-kernels or packs. Learns the names of their packages."""
        head, *names = (self._read(self._plain + PACKAGES_FILE) or "\n").splitlines()
        if head == PACKAGES_HEAD:
            self.packages = [canonical(n) for n in names if re.fullmatch(r"\w[\w.-]*", n)] or [CORE]
        return head == PACKAGES_HEAD or ".whl" in (self._read(f"{self._plain}{CORE}/") or "")

    def requirement(self, package: str, target: str) -> str | None:
        """NAME==VERSION of the newest such pack that goes with this core and this system."""
        name = canonical(f"{package}-{target}")
        if name not in self._requirements:
            self._requirements[name] = self._newest(name, package)
        return self._requirements[name]

    def _newest(self, name: str, package: str) -> str | None:
        page, offers = f"{self._plain}{name}/", []
        for link in _Links(self._read(page) or "").found:
            url = urljoin(page, link.get("href") or "").partition("#")[0]
            file = unquote(url.rpartition("/")[2])
            wheel = re.fullmatch(r"\w+-(\d[\w.!+]*)-(?:\d\w*-)?py3-none-([\w.]+)\.whl", file)
            if wheel and "data-yanked" not in link and _fits_this_system(wheel[2]):
                described = bool({"data-core-metadata", "data-dist-info-metadata"} & link.keys())
                offers.append((wheel[1], f"{url}.metadata" if described else ""))
        for version, metadata in sorted(offers, key=lambda offer: _age(offer[0]))[::-1]:
            core = version.partition("+")[0] if package == CORE else self._core_of(metadata)
            if core == self.core_version:
                return f"{name}=={version}"
        return None

    def _core_of(self, metadata: str) -> str | None:
        if not metadata:  # then the runtime will say if it is another
            return self.core_version
        pin = re.search(rf"(?m)^Requires-Dist: {CORE} ?==([\w.]+)", self._read(metadata) or "")
        return pin[1] if pin else None

    def _read(self, url: str) -> str | None:
        """None if there is no such page."""
        if urlsplit(url).scheme not in (urlsplit(self._plain).scheme, "https"):
            return None
        if url.startswith("file:") and url.endswith("/"):
            url += "index.html"
        request = urllib.request.Request(url, headers={"Accept": "text/html, */*;q=0.1"})
        if urlsplit(url)[:2] == urlsplit(self._plain)[:2] and (login := self._login()):
            token = base64.b64encode(login.encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {token}")
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT) as response:
                return str(response.read(_LARGEST_PAGE).decode(errors="replace"))
        except (OSError, ValueError, http.client.HTTPException) as error:
            code, cause = getattr(error, "code", 0), getattr(error, "reason", error)
            # An object store says 403 of what it does not have.
            if code in (403, 404) or isinstance(cause, FileNotFoundError | NotADirectoryError):
                return None
            hint = "; put a user and password in the URL, or in ~/.netrc" if code == 401 else ""
            raise PackError(f"{self} cannot be read: {cause}{hint}") from None

    def _login(self) -> str:
        parts = urlsplit(self.url)
        if parts.username:
            return f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        with suppress(OSError, netrc.NetrcParseError):
            if entry := netrc.netrc(os.environ.get("NETRC")).authenticators(parts.hostname or ""):
                return f"{entry[0]}:{entry[2]}"
        return ""


def find_index(places: Sequence[str]) -> Index:
    """The first that has ck-kernels. Each is a URL or a folder, with or without its /simple."""
    problems = []
    for place in map(str.strip, places):
        if "://" in place and not re.match(r"(https?://[^\s/]\S*|file://.*)$", place):
            raise ArgumentError(f"{without_password(place)!r} is no http, https or file URL")
        url = place if "://" in place else Path(place).expanduser().absolute().as_uri()
        try:
            for index in (Index(url), Index(f"{url.rstrip('/')}/simple")):
                if index.is_ours():
                    return index
            problems.append(f"{without_password(place)} has no {CORE}, or does not let you see it")
        except (PackError, ValueError) as error:
            problems.append(str(error))
    hint = "Name the index that the core came from, as `buildcfg index` wrote it, with --index URL."
    raise PackError("\n".join([*(problems or ["pip and uv are set to no index."]), hint]))


def _fits_this_system(tags: str) -> bool:
    here = tuple(map(int, re.findall(r"\d+", platform.libc_ver()[1])))
    for tag in tags.split("."):
        glibc = re.match(r"manylinux_(\d+)_(\d+)", tag)
        if tag.endswith(platform.machine()) and not (glibc and (*map(int, glibc.groups()),) > here):
            return True
    return False


def _age(version: str) -> tuple[bool, tuple[int, ...]]:
    """As for pip, a pre-release is a last resort. Among equals, the later on the page wins."""
    public = version.partition("+")[0]
    return not re.search(r"a|b|rc|dev", public), tuple(map(int, re.findall(r"\d+", public)))
