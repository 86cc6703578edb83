"""Follow the tutorials as a reader does, with a copy that is installed outside the checkout.

An `sh` block is run, and must exit with 0 or with the code in the comment above it. A `text` block is
an excerpt of what the last one printed. Any other block is saved under the name in its first line.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import uuid
import zipfile

import pytest
import standin
from support import ROOT, docker

TUTORIALS = ("tutorial-plugin", "tutorial-model")
_BLOCK = re.compile(r"(?ms)^(?:<!-- exit code (\d) -->\n)?```(\w*)\n(.*?)^```$")


def blocks(name):
    return _BLOCK.findall((ROOT / f"docs/{name}.md").read_text("utf-8"))


@pytest.mark.parametrize("name", TUTORIALS)
def test_the_chinese_tutorial_has_the_same_files_commands_and_output(name):
    assert blocks(f"{name}.zh-CN") == blocks(name) != []


def test_the_readmes_examples_are_real_output():
    """Each line is in a tutorial, whose output is tested here, or in the generated table."""
    known = [text for name in TUTORIALS for _, _, text in blocks(name)]
    known.append((ROOT / "reports/README.md").read_text("utf-8").replace("|", " "))
    lines = [set(line.split()) for text in known for line in text.splitlines()]
    examples = re.findall(r"(?s)```text\n(.*?)```", (ROOT / "README.md").read_text("utf-8"))
    shown = [set(line.removeprefix("$ ").split()) for line in "".join(examples).splitlines()]
    assert [words for words in shown if not any(words <= line for line in lines)] == []
    assert len(examples) == 3


def shape(text):
    return [" ".join(re.sub(r"--+", "-", line).split()) for line in text.splitlines()]


class Reader:
    """Has `cann-matrix` on the path, a git identity and an empty remote."""

    def __init__(self, project, installed, folder):
        self.project, self.printed, self.settings = project, "", ""
        program = folder / "bin/cann-matrix"
        program.parent.mkdir()
        program.write_text(
            "#!/bin/sh\nname=$1\nshift\n"
            'case $name in run|check|fit) set -- --engine docker --pull never "$@"; esac\n'
            f'exec {shlex.quote(str(installed))} "$name" "$@"\n'
        )
        program.chmod(0o755)
        (folder / "gitconfig").write_text("[user]\nname = reader\nemail = reader@example.test\n")
        subprocess.run(["git", "init", "-q", "--bare", folder / "remote.git"], check=True)
        self.environment = {
            **{name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}",
            "CANN_MATRIX_CACHE": str(project.cache),
            "CANN_MATRIX_HOST_ROOT": str(folder / "no-cards"),
            "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"),
            "REMOTE": str(folder / "remote.git"),
        }

    def follow(self, steps):
        for code, language, text in steps:
            if language == "sh":
                self.run(text, int(code or 0))
            elif language == "text":
                missing = [line for line in shape(text) if line not in shape(self.printed)]
                assert missing == [], self.printed
            else:
                more = self.settings if language == "yaml" else ""
                self.project.write(re.match(r"(?:#|//) (\S+)\n", text)[1], text + more)

    def run(self, script, code):
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(
            command, cwd=self.project.path, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == code, f"{script}\n{done.stdout[-3000:]}\n{done.stderr[-6000:]}"
        assert "Traceback" not in done.stderr, done.stderr[-6000:]
        self.printed = done.stdout


@pytest.fixture
def reader(project, installed, tmp_path):
    return Reader(project, installed, tmp_path)


def stand_in_image(folder, builder):
    """In place of the vendor's image: a builder with a CANN that has the tutorial's one function."""
    home = standin.Cann(folder, "8.5.0").root / "cann"
    standin.library(home / "lib64/libascendcl.so", "const char *aclrtGetSocName() { return 0; }")
    (home / "include/acl").mkdir(parents=True)
    (home / "include/acl/acl.h").write_text('extern "C" const char *aclrtGetSocName();')
    (folder / "8.5.0/Dockerfile").write_text(f"FROM {builder}\nCOPY Ascend /usr/local/Ascend\n")
    docker(
        "build", "-q", "-t", name := f"cann-matrix-test/cann:{uuid.uuid4().hex}", folder / "8.5.0"
    )
    return name


@pytest.mark.docker
def test_a_plugin_goes_from_its_source_to_a_published_index(reader, project, tmp_path):
    steps = blocks("tutorial-plugin")
    real = max(n for n, (_, language, _) in enumerate(steps) if language == "yaml")
    reader.follow(steps[:real])
    log = project.log(next(iter(project.saved().values())), "trace builder image")
    image = stand_in_image(tmp_path / "cann", re.search(r"cann-matrix/stage:[\w-]+", log)[0])
    rule = {"when": {"cann": "8.5.0"}, "image": image, "python": "3.11", "source": "this test"}
    (catalog := tmp_path / "catalog.yaml").write_text(json.dumps({"images": [rule]}))
    reader.settings = f"settings: {{catalog: {json.dumps(str(catalog))}, cann: {{min_free: 1g}}}}\n"
    try:
        reader.follow(steps[real:])
    finally:
        docker("rmi", "--force", image, check=False)

    public, wheels = tmp_path / "public", tmp_path / "wheels"
    clone = ["git", "clone", "-q", "--branch", "gh-pages", reader.environment["REMOTE"], public]
    subprocess.run(clone, check=True)
    for chip in ("910b", "310p"):
        index = (public / f"simple/cann8.5.0-{chip}").as_uri()
        pip = [
            sys.executable,
            "-m",
            "pip",
            "download",
            "-q",
            "--isolated",
            "--no-deps",
            "-d",
            wheels,
        ]
        subprocess.run([*pip, "--python-version=3.11", "-i", index, "chipinfo"], check=True)
        (wheel,) = wheels.glob(f"*{chip}*")
        with zipfile.ZipFile(wheel) as archive:
            assert f"ascend{chip}".encode() in archive.read("chipinfo/libchipinfo.so")
    assert len(list(project.path.glob(".github/workflows/*.yml"))) == 3


@pytest.mark.docker
def test_a_model_is_moved_to_ascend(reader, tmp_path):
    cached = tmp_path / "hub/models--Qwen--Qwen3-32B"
    shutil.copytree(ROOT / "tests/models/Qwen3-32B", cached / "snapshots/1")
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text("1")
    reader.environment |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    reader.follow(blocks("tutorial-model"))
