"""Where a fleet's scheduler is, and the certificates that let a host in."""

from __future__ import annotations

import ipaddress
import logging
import re
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import InfrastructureError, InputError

PORT = 8786


@dataclass(frozen=True, kw_only=True)
class Security:
    """The certificates, which are checked at once. With none, a fleet stays on loopback."""

    tls_ca_file: Path | None
    tls_cert: Path | None
    tls_key: Path | None
    insecure: bool

    def __post_init__(self) -> None:
        ca, cert, key = self.tls_ca_file, self.tls_cert, self.tls_key
        if not (ca or cert or key):
            return
        if not (ca and cert):
            raise InputError(
                "TLS needs both --tls-ca-file and --tls-cert; add the one that is missing"
            )
        context, files = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), f"--tls-ca-file {ca}"
        try:
            context.load_verify_locations(ca)
            files = f"--tls-cert {cert}" + (f" with --tls-key {key}" if key else "")
            context.load_cert_chain(cert, key, password="")
        except ssl.SSLError:
            raise InputError(
                f"{files}: cannot be used; give PEM files, and the certificate's own unencrypted key"
            ) from None
        except OSError as error:
            raise InputError(f"{files}: cannot be read: {error.strerror}") from None

    @property
    def protocol(self) -> str:
        return "tls" if self.tls_cert else "tcp"

    def permit(self, host: str) -> None:
        """Whoever can reach a fleet can run code on all of it."""
        if not (self.tls_cert or self.insecure or _is_loopback(host)):
            raise InputError(
                f"{host} is not this host's loopback, and anyone who can reach a fleet can run code "
                "on it; pass --tls-ca-file, --tls-cert and --tls-key, or --insecure"
            )

    def for_dask(self) -> Any:
        """Each side checks the other's certificate against the fleet's own authority."""
        import distributed

        if not self.tls_cert:
            return distributed.Security(require_encryption=False)
        files = {
            f"tls_{role}_{part}": str(path)
            for role in ("client", "scheduler", "worker")
            for part, path in (("cert", self.tls_cert), ("key", self.tls_key))
            if path
        }
        ca = str(self.tls_ca_file)
        return distributed.Security(require_encryption=True, tls_ca_file=ca, **files)


@dataclass(frozen=True, kw_only=True)
class Access:
    host: str
    port: int
    security: Security

    def __post_init__(self) -> None:
        self.security.permit(self.host)

    @property
    def address(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.security.protocol}://{host}:{self.port}"

    def unreachable(self) -> InfrastructureError:
        has_tls = self.security.tls_cert
        check = "that one authority signed both certificates" if has_tls else "whether it wants TLS"
        return InfrastructureError(
            f"no scheduler lets us in at {self.address}; check that `cann-matrix scheduler` runs "
            f"there, and {check}"
        )


def parse_address(text: str, security: Security) -> Access:
    found = re.fullmatch(
        r"(?:(tcp|tls)://)?(?:\[([\da-f:]+)\]|([\w.-]+))(?::(\d+))?/?", text.strip()
    )
    if not found or not 0 < int(found[4] or PORT) < 65536:
        raise InputError(f"{text!r} is not a scheduler's address; write it like 127.0.0.1:{PORT}")
    if found[1] == "tls" and not security.tls_cert:
        raise InputError(f"{text} needs certificates; pass --tls-ca-file, --tls-cert and --tls-key")
    if found[1] == "tcp" and security.tls_cert:
        raise InputError(f"{text} is not encrypted; write tls:// to use the certificates")
    return Access(host=found[2] or found[3], port=int(found[4] or PORT), security=security)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def load_dask(verbose: bool) -> None:
    """Import the extra. Its own log, which has a traceback for each lost connection, is for -v."""
    try:
        import distributed  # noqa: F401
    except ImportError:
        raise InputError("a fleet needs Dask; pip install 'cann-matrix[fleet]'") from None
    if not verbose:
        logging.disable()
