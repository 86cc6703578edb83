"""Rules, templates and rendered files."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

from harness.errors import InputError
from harness.files import DATA
from harness.plan.dockerfile import parse_dockerfile
from harness.plan.render import Renderer

AWKWARD = [
    'a "b" \\ c',
    "${HOME} $ENV{HOME} @CMAKE_COMMAND@",
    "x;y # ) ]]",
    "two\nlines",
    "昇腾",
    "",
    "3.10",
]


def render(made):
    return Renderer(made.templates).render(made.jobs[0].build).files


def test_later_rules_win(plan):
    x86, arm = plan("""
        matrix: {target: mine, arch: [x86, arm], paddle: 3.3.1, level: 3.10}
        targets:
          mine:
            framework: paddle
            source: src
            cmake:
              - set: {A: OFF, LEVEL: "v${{ level }}"}
              - {when: {arch: [arm64], level: ">3.9"}, set: {A: ON}}
            env: [{B: 1}, {when: {arch: "!=x86"}, set: {B: "${{ matrix.arch }}"}}]
            apt: [git, {when: {arch: arm}, install: libgomp1}, {install: gdb, for: build}]
            pip: [numpy<2, {when: {arch: arm}, install: [NumPy==1.26.4], remove: setuptools}]
        """).jobs
    assert dict(x86.build.cmake) == {"A": "OFF", "LEVEL": "v3.10"}
    assert dict(arm.build.cmake) == {"A": "ON", "LEVEL": "v3.10"}
    assert (x86.build.env, arm.build.env) == ((("B", "1"),), (("B", "aarch64"),))
    assert (x86.build.apt, arm.build.apt, arm.build.build_apt) == (
        ("git",),
        ("git", "libgomp1"),
        ("gdb",),
    )
    assert x86.build.pip == ("paddlepaddle==3.3.1", "setuptools", "numpy<2")
    assert arm.build.pip == ("paddlepaddle==3.3.1", "NumPy==1.26.4")


def test_extends_adds_rules_and_options_layer_from_file_to_target(plan, project):
    base, mine = plan("""
        matrix: {target: [reference, mine]}
        settings: {timeout: 5m}
        probes: {ops: {timeout: 1m, quick: true}}
        targets:
          mine: {extends: reference, source: src, cmake: {EXTRA: 1}, timeout: {build: 2h}, probes: {ops: off}}
        """).jobs
    assert mine.build.cmake == (*base.build.cmake, ("EXTRA", "1"))
    assert mine.build.source.path == project.path / "src"
    assert (mine.definition.timeout.build, mine.definition.timeout.image) == (7200, 300)
    assert base.definition.probes.ops.timeout == 60
    assert "ops" not in [probe.name for probe in mine.definition.probes.chosen()]


def test_cells_that_differ_only_in_unused_axes_share_a_build(project):
    project.matrix(
        "matrix: {target: reference, arch: x86, profile: [train, infer], repeat: [1, 2, 3]}"
    )
    record = json.loads(project.cli("plan", "--json").stdout)
    assert [(s["stage"], len(s["cells"])) for s in record["stages"]] == [
        ("runtime", 6),
        ("build", 3),
        ("build", 3),
    ]
    assert record["cells"][0]["cmake"]["REFERENCE_PROFILE"] == "train"
    assert {cell["status"] for cell in record["cells"]} == {"planned"}


def test_cmake_reads_back_exactly_what_was_written(plan, project):
    flags = json.dumps({f"V{n}": value for n, value in enumerate(AWKWARD)})
    made = plan(f"matrix: {{target: reference}}\ntargets: {{reference: {{cmake: {flags}}}}}")
    (project.path / "flags.cmake").write_text(render(made)["flags.cmake"])
    writes = "".join(f'file(WRITE V{n} "${{V{n}}}")\n' for n in range(len(AWKWARD)))
    project.write(
        "CMakeLists.txt", f"cmake_minimum_required(VERSION 3.15)\nproject(p NONE)\n{writes}"
    )
    cmake = Path(sys.executable).with_name("cmake")
    subprocess.run([cmake, "-C", "flags.cmake", "-S", ".", "-B", "b"], cwd=project.path, check=True)
    assert [(project.path / f"V{n}").read_text() for n in range(len(AWKWARD))] == AWKWARD


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('env: {A: "x\\nRUN evil"}', "must be one line"),
        ("apt: ['git; rm -rf /']", "is not a package name"),
        ("apt: [--allow-unauthenticated]", "is not a package name"),
        ("pip: [--index-url=x]", "is not a requirement"),
        ("image: 'debian AS x'", "is not an image name"),
        ("cmake: {'-DA': b}", "without -D"),
        ("cmake: {A: '${{ profil }}'}", "did you mean 'profile'?"),
        ("cmake: [{when: {profil: train}, set: {A: b}}]", "did you mean 'profile'?"),
        ("build: {command: 'echo ${{ profile }}'}", "would be run as code"),
        ("source: {git: '--upload-pack=x'}", "may not start with '-'"),
    ],
)
def test_text_that_would_become_code_is_refused(mistakes, setting, message):
    (found,) = mistakes(f"matrix: {{target: reference}}\ntargets:\n  reference:\n    {setting}")
    assert found.startswith("4: ")
    assert message in found


@pytest.mark.parametrize(
    "line",
    [
        "RUN cat <<EOF > /x",
        "COPY <<'EOF' /x",
        "run echo a \\\n && sh <<-EOF",
        "RUN --mount=type=cache,target=/c true",
        "COPY --from=a --chmod=755 a b",
        'RUN echo "${TARGETARCH}"',
    ],
)
def test_buildkit_syntax_is_refused(line):
    with pytest.raises(ValueError, match=r"line 2 .* needs BuildKit"):
        parse_dockerfile(f"FROM x\n{line}\n")


def test_quoted_text_is_not_mistaken_for_buildkit_syntax():
    lines = ['ENV A="<<EOF \\$TARGETARCH"', "RUN echo '<<x' $((1 << 2))", "COPY --from=a b c"]
    assert parse_dockerfile("\n".join(["FROM x", *lines])).stages["0"].inputs == ["x", "a"]


def test_templates_can_be_extended(plan, project):
    project.write(
        "t/Dockerfile.j2",
        '{% extends "default/Dockerfile.j2" %}{% block runtime %}RUN echo {{ axes.note | shell }}\n{% endblock %}',
    )
    made = plan("matrix: {target: reference, note: ['a b', c]}\nsettings: {templates: t}")
    assert "RUN echo 'a b'\n" in render(made)["Dockerfile"]
    assert made.jobs[0].build_name != made.jobs[1].build_name


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("\n{% if %}", r"Dockerfile.j2:2: "),
        ("\n\n{{ build.nothing }}", r"Dockerfile.j2:3: .*nothing"),
        ("FROM x AS system\nRUN sh <<EOF", "heredoc"),
        ("FROM x AS system", "no stage named 'runtime'"),
    ],
)
def test_template_mistakes(plan, project, template, message):
    (project.path / "t").mkdir()
    (project.path / "t/Dockerfile.j2").write_text(template)
    with pytest.raises(InputError, match=message):
        render(plan("matrix: {target: reference}\nsettings: {templates: t}"))


def test_the_committed_images_are_what_the_starter_renders(project):
    """images/ serves as the golden files."""
    project.cli("init")
    project.cli("render", "--share-scripts")

    def tree(root):
        """Git keeps only one copy of the files that the folders share."""
        paths = [p for p in root.glob("*/*") if p.suffix != ".sh" and p.name != "constraints.txt"]
        kept = {*paths, *root.glob("scripts/*")}
        return {p.relative_to(root): p.read_text() for p in kept}

    assert tree(project.path / "images") == tree(ROOT / "images") != {}
    project.matrix("mine")
    assert "left as it is" in project.cli("init", code=2).stderr
    assert (
        (project.path / "matrix.yaml").read_text() == "mine" != (DATA / "starter.yaml").read_text()
    )


def test_shared_scripts_are_kept_once_and_each_folder_is_still_whole(project):
    project.matrix("matrix: {target: reference, arch: x86, profile: [train, infer]}")
    project.cli("render", "--share-scripts")
    copies = sorted(
        p for p in project.path.glob("images/reference-*/*") if p.suffix in (".sh", ".txt")
    )
    shared = sorted(project.path.glob("images/scripts/*"))
    names = ["build.sh", "constraints.txt", "install.sh", "release.sh"]
    assert [path.name for path in shared] == names
    assert [path.read_text() for path in copies] == [path.read_text() for path in shared] * 2
    for path in copies:  # As in a clone.
        path.unlink()
    project.cli("render", "--check")
    shared[0].write_text("old")
    assert "scripts/build.sh" in project.cli("render", "--check", code=1).stdout
    project.cli("render")
    assert all(path.is_file() for path in copies)


def test_a_last_instruction_may_end_in_a_backslash():
    stage = parse_dockerfile("FROM a AS one\nRUN true \\\n").stages["one"]
    assert stage.instructions == ("FROM a AS one", "RUN true")


def test_render_check_and_stale_files(project):
    project.matrix("matrix: {target: reference, arch: x86, profile: [train, infer]}")
    project.cli("render", "--check", code=1)
    assert not (project.path / "images").exists()
    project.cli("render")
    project.cli("render", "--check")
    infer = project.path / "images/reference-x86_64-paddle3.3.1-infer"
    (infer / "notes.txt").write_text("mine")
    project.matrix("matrix: {target: reference, arch: x86, profile: train}")
    assert "stale:" in project.cli("render", "--check", code=1).stdout
    project.cli("render")
    assert [path.name for path in infer.iterdir()] == ["notes.txt"]
    (infer / "Dockerfile").write_text("mine")
    project.matrix("matrix: {target: reference, arch: x86, profile: infer}")
    project.cli("render", code=2)
    assert (infer / "Dockerfile").read_text() == "mine"
