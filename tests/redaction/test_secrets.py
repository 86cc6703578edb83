"""Secrets are planted in every input, and every output is searched for them."""

import base64
import gzip
import json
import random
import string
from urllib.parse import quote

import pytest
from memory import VERIFIED
from records import result, save
from support import wheel_bytes

from harness.messages import clauses, message
from harness.pipeline import nightly
from harness.report.site.build import write_site

pytestmark = pytest.mark.rules


def everything_in(*folders):
    """The names and contents of the files, with archives unpacked."""
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    unpacked = {p: gzip.decompress(p.read_bytes()) for p in paths if p.suffix == ".gz"}
    return {path: bytes(path) + unpacked.get(path, path.read_bytes()) for path in paths}


def encodings(value):
    return [
        value,
        quote(value, safe=""),
        json.dumps(value),
        base64.b64encode(value.encode()).decode(),
    ]


@pytest.mark.parametrize("seed", range(6))
def test_no_output_holds_a_secret_of_any_input(lab, monkeypatch, capsys, seed):
    draw = random.Random(seed)
    cores = []

    def secret(signs=""):
        cores.append("".join(draw.choices(string.ascii_letters, k=12)) + "7x3")
        return "".join(draw.choices(signs, k=3) if signs else "") + cores[-1]

    monkeypatch.setattr(nightly, "write_site", write_site)
    passed, ambient = secret(" '\"\\$&<密"), secret()
    index, own_index = f"/{secret()}/simple", f"/t/{secret()}/simple"
    login = f"bob:{quote(secret('/@:'), safe='')}@"
    lab.site.publish("top-1.0-py3-none-any.whl", wheel_bytes("top"))
    lab.site.pages[f"{index}/pytest/"] = lab.site.pages["/simple/pytest/"]
    lab.site.pages[f"{own_index}/top/"] = lab.site.pages["/simple/top/"]
    lab.index = lab.site.url.replace("//", f"//{login}") + index
    proxy = f"http://al:{secret()}@127.0.0.1:9"
    for name, value in {"ANY": passed, "CI_JOB_TOKEN": ambient, "all_proxy": proxy}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    keys = f"pass_env: ANY, indexes: '{lab.site.url}{own_index}', addons: top==1.0"
    lab.matrix("target: built, python: '3.11'", built=keys)
    seen = []

    def leak(sandbox):
        """What a careless program prints: all that it has, and what it could read on a host."""
        seen.append(sandbox.env["ANY"])
        values = [*sandbox.env.values(), ambient, proxy, lab.index, f"{lab.site.url}{own_index}"]
        lines = [*(form for v in (passed, ambient) for form in encodings(v)), *values]
        sandbox.step.log.say("\n".join(f"error: {line}" for line in lines))
        return lines

    def probe(sandbox, request):
        lines = leak(sandbox)
        sandbox.files[f"artifacts/{ambient}.txt"] = "\n".join(lines).encode()
        sandbox.files["artifacts/core"] = b"\0" + " ".join(lines).encode()
        warnings = [message("probe.bug", detail=line) for line in lines]
        texts = {"summary": clauses(*warnings), "warnings": [*lines, *warnings], "excerpt": lines}
        return {**VERIFIED, **texts, "status": draw.choice(["passed", "failed"])}

    lab.software.on_build = leak
    lab.software.probes = {"verify": probe, "ops": probe}
    statuses = [lab.nightly(retries=1, verbose=True).results.cells[0].status]
    lab.software.build_failure = f"a.c:1: error: {passed} and {lab.index}"
    statuses.append(lab.nightly(fresh=True).results.cells[0].status)
    assert statuses[0] != "error"
    assert statuses[1] == "failed"
    assert set(seen) == {passed}
    outputs = everything_in(lab.out, lab.project.cache)
    outputs["terminal"] = "".join(capsys.readouterr()).encode()
    assert b"****" in outputs[lab.out / "site/results.json"]
    assert len([path for path in outputs if "/site/cells/" in str(path)]) > 5
    wanted = [*cores, *(form for value in (passed, ambient) for form in encodings(value))]
    assert [
        (p, text) for p, data in outputs.items() for text in wanted if text.encode() in data
    ] == []


def test_a_passed_value_is_in_the_keys_and_cannot_be_guessed_from_them(lab, monkeypatch, tmp_path):
    def key():
        return next(stage.key for stage in lab.one().stages if stage.name == "build")

    lab.matrix("target: built", more="probes: [ops]", built="pass_env: [RELEASE]")
    assert lab.one().warnings == ["`pass_env` names RELEASE, which is not set on this host"]
    monkeypatch.setenv("RELEASE", "passed")
    assert lab.ran() == ["build", "probe verify", "probe ops"]
    assert (lab.ran(), lab.one().status, lab.one().warnings) == ([], "verified", [])
    first = key()
    lab.project.cache = tmp_path / "another cache"
    assert key() != first


def test_a_wheel_that_holds_a_passed_secret_is_not_kept(lab, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_MADEUP1")
    lab.matrix("target: built", built="pass_env: HF_TOKEN")
    lab.project.write("src/state", "token = hf_MADEUP1")
    cell = lab.one()
    assert (cell.status, cell.wheel) == ("failed", None)
    assert cell.reason.startswith("the build wrote the value of HF_TOKEN into state of the wheel")
    outputs = everything_in(lab.out, lab.project.cache)
    assert [path for path, data in outputs.items() if b"MADEUP1" in data] == []


@pytest.mark.parametrize("route", ["report", "merge"])
def test_what_an_earlier_release_stored_is_masked_as_it_is_published(project, route):
    log = "cells/t-x86_64/logs/build.log"
    project.write(f"old/{log}", "GITHUB_TOKEN=ghp_MADEUP3\nproxy: http://al:MADEUP4@host\n")
    project.write("old/cells/t-x86_64/Dockerfile", 'ENV HF_TOKEN="hf_MADEUP1"\n')
    stored = {"env": {"hf_token": "hf_MADEUP1"}, "install": ["export HF_TOKEN=hf_MADEUP1"]}
    save(project.path / "old/results.json", result("built", logs={"build": log}, **stored))
    if route == "merge":
        project.cli("merge", "old", "--out", "new")
    else:
        project.cli("report", "--out", "old", "--site", "new")
    outputs = everything_in(project.path / "new")
    assert sum(b"TOKEN=****" in data for data in outputs.values()) >= 2
    assert [path for path, data in outputs.items() if b"MADEUP" in data] == []
