"""Follow docs/tutorial.md as a reader does, with the real torch-npu.

An `sh` block is run. A `yaml` block is saved under the name in its first line. A `text` block is an
excerpt of what the last `sh` block printed.
"""

import json
import os
import re
import shlex
import subprocess

import pytest
from support import COMMAND, ROOT

pytestmark = pytest.mark.docker

BLOCKS = re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", (ROOT / "docs/tutorial.md").read_text("utf-8"))


def shape(text):
    """Return the lines without their padding and counts, which a patch of torch may change."""
    return [" ".join(re.sub(r"\b\d{2,}\b|--+", "#", line).split()) for line in text.splitlines()]


def reader_environment(folder, cache):
    """Put `cann-matrix` on the path, and give the reader a git identity and an empty remote."""
    program = folder / "bin/cann-matrix"
    program.parent.mkdir()
    program.write_text(
        '#!/bin/sh\ncase $1 in run|nightly|shell) set -- "$@" --engine docker --pull never; esac\n'
        f'exec {shlex.join(COMMAND)} "$@"\n'
    )
    program.chmod(0o755)
    (folder / "gitconfig").write_text("[user]\nname = reader\nemail = reader@example.test\n")
    subprocess.run(["git", "init", "-q", "--bare", folder / "remote.git"], check=True)
    return {
        **os.environ,
        "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}",
        "CANN_MATRIX_CACHE": str(cache),
        "CANN_MATRIX_HOST_ROOT": str(folder / "no-cards"),
        "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"),
        "REMOTE": str(folder / "remote.git"),
    }


def test_the_tutorial_goes_from_an_empty_folder_to_a_published_page(project, tmp_path):
    environment = reader_environment(tmp_path, project.cache)
    printed = ""
    for language, text in BLOCKS:
        if language == "sh":
            done = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", text],
                cwd=project.path,
                env=environment,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, f"{text}\n{done.stdout[-3000:]}\n{done.stderr[-6000:]}"
            printed = done.stdout
        elif language == "yaml":
            project.write(re.match(r"# (\S+)\n", text)[1], text)
        else:
            assert language == "text"
            assert [line for line in shape(text) if line not in shape(printed)] == [], printed

    public = tmp_path / "public"
    clone = ["git", "clone", "-q", "--branch", "gh-pages", environment["REMOTE"], public]
    subprocess.run(clone, check=True)
    cells = json.loads((public / "results.json").read_text())["cells"]
    statuses = {cell["axes"]["chip"]: cell["status"] for cell in cells}
    assert statuses == {"910b": "traced", "310p": "traced", "310": "unsupported"}
    pages = ["index.html", "operators.html", ".nojekyll", *(f"cells/{c['id']}.html" for c in cells)]
    assert [page for page in pages if not (public / page).is_file()] == []
    assert (public / "index.html").read_bytes() == (project.path / "site/index.html").read_bytes()
