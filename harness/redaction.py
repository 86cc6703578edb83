"""Keep credentials out of logs, messages and reports."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

_USERINFO = re.compile(r"(?<=://)[^/\s]{1,4096}@")
_MASK = "****"


def hide_userinfo(text: str) -> str:
    """Mask the `user:password@` of every URL."""
    return _USERINFO.sub(f"{_MASK}@", text)


def has_credentials(text: str) -> bool:
    """Whether a URL in the text holds a password or token. The user of ssh:// is neither."""
    return bool(re.search(r"https?://[^/\s]+@|://[^/\s:]*:[^/\s]*@", text))


class Redactor:
    """Masks the credentials of the given URLs wherever they appear, in any common encoding."""

    def __init__(self, urls: Iterable[str] = ()) -> None:
        secrets: set[str] = set()
        for url in urls:
            for userinfo in _USERINFO.findall(url if "://" in url else f"http://{url}"):
                user, _, password = userinfo[:-1].partition(":")
                secret = password or user
                basic = base64.b64encode(unquote(f"{user}:{password}").encode()).decode()
                secrets |= {secret, unquote(secret), quote(unquote(secret), safe=""), basic}
        # Masking a very short secret everywhere would give it away, and garble the rest.
        self._secrets = sorted((s for s in secrets if len(s) >= 4), key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _MASK)
        return hide_userinfo(text) if "@" in text else text

    def data(self, data: bytes) -> bytes:
        return self.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
