"""What the user typed is what is built, or else the slip is reported."""

import pytest

from harness.files import digest
from harness.matrix.cells import select
from harness.plan.variants import at_value


def matrix(axes, keys=""):
    """The keys of the target start on line 7."""
    head = f"matrix:\n  {axes}\ntargets:\n  t:\n    framework: paddle\n    source: src\n"
    return head + "".join(f"    {line}\n" for line in keys.splitlines())


SIZES = "{target: t, size: [small, large], arch: [x86, arm]}"
SOC = "cmake: {SOC: '${{ soc_version }}'}"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (
            "cmake:\n- when: {arch: arm}\n- set: {A: ON}",
            "8: cmake: this rule has `when` but no `set`",
        ),
        ("pip: {when: {arch: arm}, for: build}", "7: pip: this rule has `when` but no `install`"),
        ("env: {when: {size: lrage}, set: {A: 1}}", "did you mean 'large'?"),
        ("env:\n  when:\n    size: small, large\n  set: {A: 1}", "write a list as [a, b]"),
        ("make: TARGET=ARMV8 VERBOSE=1", "7: make: 'TARGET=ARMV8 VERBOSE=1' is passed as one"),
        ("axes:\n  size: small, large", "is one value"),
        ("probes:\n  ops:\n    only: add, exp", "9: only: 'add, exp' is one value"),
    ],
)
def test_a_slip_in_a_rule_is_refused(mistakes, keys, expected):
    (line,) = mistakes(matrix(SIZES, keys))
    assert expected in line


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("env: {when: {size: huge}, set: {A: 1}}", "no cell has size: 'huge'"),
        ("env: {when: {size: large2}, set: {A: 1}}", "no cell has size: 'large2'"),
        ("make: 'A=${{ size }} B=1'", "is passed as one argument"),
        ("ignores: size", "every target of this block ignores the axis 'size'"),
    ],
)
def test_a_doubtful_rule_gives_a_warning(plan, keys, expected):
    (warning,) = plan(matrix(SIZES, keys)).warnings
    assert expected in warning


def test_rules_that_are_meant_stay_quiet(plan):
    keys = "axes: {size: [small, large, lager]}\nenv: {when: {size: lager}, set: {A: 1}}\n"
    made = plan(matrix(SIZES, keys + "make: [CFLAGS=-O2 -g, 'NAME=a b', 'A=${{ size }}']"))
    assert (made.warnings, made.jobs[0].build.make) == (
        [],
        ("CFLAGS=-O2 -g", "NAME=a b", "A=small"),
    )


def test_a_comma_makes_one_value_only_in_quotes_or_a_list(plan, mistakes):
    keys = "env: {A: '${{ mode }}'}"
    (line,) = mistakes(matrix("target: t\n  mode: fast, safe", keys))
    assert line.startswith("3: mode: 'fast, safe' is one value; write a list as [a, b]")
    for written in ("'0,1'", "\n  - 0,1"):
        (job,) = plan(matrix(f"target: t\n  mode: {written}", keys)).jobs
        assert job.build.env == (("A", "0,1"),)


@pytest.mark.parametrize(
    ("typed", "family", "soc"),
    [
        ("Ascend310P1", "310p", "Ascend310P1"),
        ("910b3", "910b", "Ascend910B3"),
        ("910B4-1", "910b", "Ascend910B4-1"),
        ("ascend910prob", "910", "Ascend910ProB"),
        ("910_9382", "a3", "Ascend910_9382"),
        ("310P", "310p", "Ascend310P3"),
        ("Atlas 800I A2", "910b", "Ascend910B1"),
    ],
)
def test_the_soc_that_was_typed_is_built_under_the_familys_id(plan, typed, family, soc):
    made = plan(matrix(f"{{target: t, arch: x86, cann: 8.5.0, chip: {typed}}}", SOC))
    (job,) = made.jobs
    assert (job.id, job.axes["chip"]) == (f"t-cann8.5.0-x86_64-{family}", family)
    assert job.build.cmake == at_value(made, job, "cann", "9.0.0").build.cmake == (("SOC", soc),)


def test_several_socs_of_a_family_are_cells_that_conditions_tell_apart(plan):
    axes = "{target: t, arch: x86, chip: [310P1, 310P3, 310P5], exclude: {chip: 310P5}"
    axes += ", include: {chip: 310P3, note: n}}"
    jobs = plan(matrix(axes, f"{SOC}\nenv: {{when: {{chip: 310P1}}, set: {{A: 1}}}}")).jobs
    assert [(job.id, dict(job.build.cmake)["SOC"], job.build.env) for job in jobs] == [
        ("t-x86_64-310p", "Ascend310P1", (("A", "1"),)),
        ("t-x86_64-310p-note_n", "Ascend310P3", ()),
    ]
    assert (select(jobs, ["chip=310P3"]), select(jobs, ["chip=310p"])) == (jobs[1:], jobs)
    jobs = plan(matrix("{target: t, arch: x86, chip: [310P1, 310P3]}", SOC)).jobs
    assert [job.build_name for job in jobs] == [job.id for job in jobs]
    assert [job.id[-23:] for job in jobs] == ["soc_version_Ascend310P1", "soc_version_Ascend310P3"]


def test_two_socs_for_one_cell_are_refused(mistakes):
    (line,) = mistakes(matrix("{target: t, chip: 310P1, soc_version: Ascend310P3}", SOC))
    assert "differs from the chip 'Ascend310P1'" in line


def test_a_framework_version_that_the_plugin_overrules_is_refused(plan, mistakes):
    block = "matrix: {target: torch-npu, cann: 8.5.0, chip: 910b, torch: VERSIONS}"
    (line,) = mistakes(block.replace("VERSIONS", "[2.7.1, 2.9.0]"))
    assert line.startswith("1: torch: '2.7.1' would not be tested, since plugin 2.9.0 needs torch")
    assert len(plan(block.replace("VERSIONS", "2.9.0")).jobs) == 1


@pytest.mark.parametrize("axes", ["", ", cann: 8.5.0, chip: 910b"])
def test_a_cell_never_gets_another_system_than_its_own(plan, project, axes):
    made = plan(matrix(f"{{target: t, arch: x86, os: [ubuntu22.04, manylinux_2_34]{axes}}}"))
    assert "ubuntu" in made.jobs[0].build.image
    (warning,) = made.warnings
    assert ":2: warning: some cells of 't' are neither rendered nor built" in warning
    assert "os manylinux_2_34" in warning
    project.cli("render")
    assert [path.name for path in project.path.glob("images/t-*")] == [made.jobs[0].id]


@pytest.mark.parametrize("text", ["releases:\n\t- {cann: 9.2.0}", "a:\n\u00a0 b: [", "a: 1\nb: *c"])
def test_a_mistake_in_a_catalog_names_the_catalog(project, text):
    project.write("own.yaml", text)
    project.matrix("matrix: {target: reference}\nsettings: {catalog: own.yaml}")
    error = project.cli("plan", code=2).stderr
    assert "own.yaml:2: " in error
    assert "matrix.yaml" not in error


def test_matrix_files_share_a_folder_of_rendered_files(project):
    def render(name, size, flag="A", *options, code=0):
        project.write(
            name,
            matrix(
                f"{{target: t, arch: x86, size: {size}}}", f"cmake: {{{flag}: '${{{{ size }}}}'}}"
            ),
        )
        return project.cli("render", "-f", name, *options, code=code)

    def folders():
        return sorted(path.name[-1] for path in project.path.glob("images/t-*"))

    project.write("src/CMakeLists.txt", "")
    render("one.yaml", "a")
    render("two.yaml", "b")
    render("one.yaml", "a", "A", "--check")
    render("two.yaml", "c")
    assert folders() == ["a", "c"]
    assert "was written for one.yaml" in render("two.yaml", "a", "B", code=2).stderr
    (project.path / "one.yaml").unlink()
    render("two.yaml", "c")
    assert folders() == ["c"]


def test_a_key_refuses_an_object_that_it_could_only_read_as_text():
    with pytest.raises(TypeError, match="only plain data"):
        digest([object()])
