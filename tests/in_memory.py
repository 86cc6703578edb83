"""The command line on the engine in memory. A build fails if the source's file `broken` names its chip."""

import sys
from unittest import mock

from harness.cli.main import main


def engine(*_):
    from memory import MemoryEngine, Software

    def on_build(sandbox):
        chip = sandbox.files.get("source/broken", b"").decode()
        if chip and chip in sandbox.step.log.path.parent.parent.name:
            sandbox.files["source/state"] = b"native.c:1: error: this chip has no such call"

    return MemoryEngine(Software(on_build=on_build))


def run(*arguments):
    if arguments[0] not in ("run", "nightly"):
        return main(arguments)
    with mock.patch("harness.pipeline.session._engine", engine):
        return main(arguments)


if __name__ == "__main__":
    sys.exit(run(*sys.argv[1:]))
