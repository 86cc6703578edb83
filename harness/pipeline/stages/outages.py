"""Tell from a log whether a build failed by itself, or because of its surroundings."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from harness.errors import InfrastructureError
from harness.executor.log import Log
from harness.messages import message

# What pip, Python, curl, CMake, wget, git and apt print when a server does not deliver.
NETWORK_TROUBLE = "|".join(
    [
        r"Could not resolve host|Temporary failure (in name resolution|resolving)",
        r"Name or service not known|unable to resolve host address|Network is unreachable",
        r"Connection (refused|reset|timed out|broken|aborted)|No route to host|Failed to connect to",
        r"Could(n't| not) (resolve host|connect to server)|Timeout was reached|Operation timed out",
        r"\b((Read|Connect)Timeout(Error)?|ProxyError|SSLError|IncompleteRead|RemoteDisconnected)[:(]",
        r"certificate verify failed|SSL certificate problem|SSL connect error|handshake (failed|timeout)",
        r"too many 5\d\d error|\b5\d\d Server Error|\b5\d\d +(Service Unavailable|Bad Gateway|Gateway Time)",
        r"(HTTP [Ee]rror|returned error:|\bERROR) (5\d\d|40[1378]|429)\b",
        r"Transferred a partial file|transfer closed with|end of response with \d+ bytes missing",
        r"Failure when receiving data|Empty reply from server|retrieval incomplete|urlopen error",
        r"early EOF|RPC failed|remote end hung up|Connection closed at byte",
    ]
)
_COMPILE_ERROR = (
    r"^\S.{0,1000}?:\d+(:\d+)?: (fatal )?(error|\u9519\u8bef)[:\uff1a]|undefined reference to "
)
# A try that was repeated, or a remark on the source. pip's last try has `total=0`.
_HARMLESS = re.compile(r"(?i)\b(warning|note):(?!.*total=0)")
_MISSING = r"No such file|[Cc]annot find|[Cc]ould not find|not found|does not exist|No rule to make"


def judge_build_log(log: Log, online: bool, emulated: bool, links: Mapping[str, str]) -> bool:
    """Raise InfrastructureError if a failed build is not the source's fault.

    Otherwise return whether it would surely fail again. `links` are those that leave the source.
    """
    if line := log.search(r"Killed signal terminated program|virtual memory exhausted"):
        raise InfrastructureError(message("stages.compiler_killed", line=line))
    if line := log.search(r": Too many open files"):
        raise InfrastructureError(message("build.too_many_files", line=line))
    if emulated and (line := log.search("qemu: uncaught target signal|internal compiler error")):
        raise InfrastructureError(message("stages.emulator_crashed", line=line))
    for line in log.matching(_MISSING) if links else ():
        for name, target in links.items():
            if re.search(rf"(?<![\w.-]){re.escape(os.path.basename(name))}(?![\w.-])", line):
                raise InfrastructureError(message("stages.link_outside", name=name, target=target))
    if not online:
        return True
    compile_error = log.search(_COMPILE_ERROR)
    troubles = (line for line in log.matching(NETWORK_TROUBLE) if not _HARMLESS.search(line))
    outage = next((line for line in troubles if not re.search(_COMPILE_ERROR, line)), None)
    if outage and not compile_error:
        raise InfrastructureError(message("stages.build_offline", line=outage))
    # No list of messages is complete, so any other failure of a build with a network is tried again.
    return bool(compile_error and not outage)
