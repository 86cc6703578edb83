"""What a build is told, the system that it gets, and the keys that would have no effect."""

import pytest

from harness.plan.commands import install_commands

CELL = "cann: 9.0.0, arch: x86"


def matrix(keys, axes=f"{CELL}, chip: 910b", kind="source: src"):
    """The keys of the target start on line 5."""
    head = f"matrix: {{target: t, {axes}}}\ntargets:\n  t:\n    {kind}\n"
    return head + "".join(f"    {line}\n" for line in keys.splitlines())


@pytest.mark.parametrize(
    ("chip", "told", "placeholder"),
    [
        ("910b", "ascend910b1", "Ascend910B1"),
        ("Ascend910B3", "ascend910b3", "Ascend910B3"),
        ("Ascend310P1", "ascend310p1", "Ascend310P1"),
        ("a3", "ascend910_9391", "Ascend910_9391"),
        ("950", "ascend950dt_9582", "Ascend950"),
        ("950PR", "ascend950pr_9599", "Ascend950PR"),
        ("Ascend950PR_9579", "ascend950pr_9579", "Ascend950PR_9579"),
    ],
)
def test_the_build_is_told_its_soc(plan, chip, told, placeholder):
    (job,) = plan(matrix("cmake: {A: '${{ soc_version }}'}", f"{CELL}, chip: {chip}")).jobs
    assert (job.build.build_env, job.build.env) == ((("SOC_VERSION", told),), ())
    assert job.build.cmake == (("A", placeholder),)


@pytest.mark.parametrize(
    ("plugin", "chip", "told"),
    [
        ("0.10.0rc1", "310p", "ASCEND310P3"),
        ("0.11.0", "Ascend310P1", "ASCEND310P3"),
        ("0.11.0", "Ascend910B3", "ASCEND910B3"),
        ("0.12.0rc1", "910b", "ascend910b1"),
        ("0.23.0", "Ascend310P1", "ascend310p1"),
        ("0.23.0", "950", "ascend950dt_9582"),
    ],
)
def test_vllm_ascend_gets_the_spelling_of_its_release(plan, plugin, chip, told):
    axes = f"{CELL}, chip: {chip}, plugin: {plugin}"
    (job,) = plan(matrix("framework: torch\ncatalog: vllm-ascend", axes)).jobs
    assert dict(job.build.build_env) == {"SOC_VERSION": told}


def test_a_spelling_that_vllm_ascend_refuses_gives_a_warning(plan):
    own = "env: {SOC_VERSION: '${{ soc_version }}'}"
    (warning,) = plan(matrix(f"{own}\nframework: torch\ncatalog: vllm-ascend")).warnings
    assert ":5: warning: env: SOC_VERSION is Ascend910B1, but" in warning
    assert plan(matrix(own)).warnings == []


@pytest.mark.parametrize(
    ("keys", "env", "build_env"),
    [
        ("env: {SOC_VERSION: mine}", {"SOC_VERSION": "mine"}, {}),
        ("env: {set: {SOC_VERSION: mine}, for: build}", {}, {"SOC_VERSION": "mine"}),
        ("env: {SOC_VERSION: ''}", {}, {}),
        ("env: {set: {SOC_VERSION: ''}, for: build}", {}, {}),
        ("pass_env: SOC_VERSION", {}, {}),
    ],
)
def test_the_users_own_soc_version_is_kept(plan, keys, env, build_env):
    jobs = plan(matrix(f"{keys}\nimage: mine", f"{CELL}, chip: [910b, 310p]")).jobs
    assert [(dict(j.build.env), dict(j.build.build_env)) for j in jobs] == [(env, build_env)] * 2


def test_the_chips_of_the_example_extension_share_a_build(plan):
    jobs = plan("matrix: {target: example-extension, cann: 8.5.0, chip: [910b, 310p]}").jobs
    assert (jobs[0].build_name, jobs[0].build.build_env) == (jobs[1].build_name, ())


def test_a_variable_for_the_build_is_not_shown_to_readers(plan):
    keys = "env:\n- {set: {LOCAL: 'cann${{ cann }}', B: 1}, for: build}\n- {B: 2}"
    (job,) = plan(matrix(keys, CELL)).jobs
    assert (job.as_json()["env"], job.as_json()["build_env"]) == (
        {"B": "2"},
        {"LOCAL": "cann9.0.0"},
    )
    commands = install_commands(job.recipe, "a-1-py3-none-any.whl")
    assert ("export B=2" in commands, "LOCAL" in " ".join(commands)) == (True, False)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("env: {for: build, set: {HF_TOKEN: abcdefgh12345678}}", "5: env: HF_TOKEN holds a secret"),
        ("env: {for: build, LOCAL: 1}", "5: unknown key 'LOCAL'"),
        ("test:\n  command: pytest\n  requires: a b", "7: requires: 'a b' is not a requirement"),
        ("test:\n  requires: pytest", "6: test: `requires` has no effect without a `command`"),
        ("test: {extras: test}", "5: test: `extras` has no effect"),
        ("test: {groups: test}", "5: test: `groups` has no effect"),
        ("test: {folder: src}", "5: test: `folder` has no effect"),
        ("test: echo ${{ chip }}", "5: test: ${{ chip }} would be run as code"),
        ("test: {command: a, requires: 'b==${{ cann }}'}", "5: requires: ${{ cann }} is not"),
        ("build:\n  tool: pip\n  wheel: false", "7: build: pip always builds a wheel"),
        ("build: {wheel: false}\nlabel: local", "6: label: target 't' has `wheel: false`"),
    ],
)
def test_a_mistake_is_reported_with_its_line(mistakes, keys, expected):
    (line,) = mistakes(matrix(keys))
    assert line.startswith(expected)


@pytest.mark.parametrize("keys", ["repair: true", "label: local", "build: {before: make}"])
def test_a_ready_wheel_takes_no_key_of_a_build_unless_it_inherits_it(plan, mistakes, keys):
    (line,) = mistakes(matrix(keys, kind="extends: torch-npu"))
    assert (line[:2], "has a ready `wheel`" in line) == ("5:", True)
    text = f"matrix: {{target: t}}\ntargets: {{a: {{source: src, {keys}}}, t: {{extends: a, wheel: w}}}}"
    assert plan(text).jobs[0].build.wheel == "w"


def test_a_missing_folder_of_tests_gives_a_warning(plan):
    (warning,) = plan(matrix("test: {command: pytest, folder: checks}")).warnings
    assert ":5: warning: folder: " in warning
    assert plan(matrix("test: {command: pytest, folder: src}")).warnings == []


@pytest.mark.parametrize(
    ("axes", "image"),
    [
        ("cann: 8.3.RC1, os: manylinux_2_28", "manylinux:8.3.rc1-910b-manylinux_2_28-py3.11"),
        ("cann: 9.1.0, os: manylinux_2_34", "manylinux:9.1.0-910b-manylinux_2_34-py3.12"),
        ("cann: 8.5.0, python: 3.9", "ubuntu:20.04"),  # Never the default.
    ],
)
def test_the_vendors_manylinux_images_are_chosen_by_os(plan, axes, image):
    made = plan(matrix("", f"chip: 910b, {axes}"))
    assert (made.jobs[0].build.image.removeprefix("quay.io/ascend/"), made.warnings) == (image, [])


@pytest.mark.parametrize(
    ("keys", "axes", "expected"),
    [
        ("", "os: manylinux_2_34", "choose an `os` from debian12, manylinux_2_28, openeuler22.03"),
        ("image: mine", "os: manylinux_2_28", "os: the target's own `image` decides the system"),
        ("ignores: size", "include: {size: 1}", "every target of this include ignores the axis"),
    ],
)  # fmt: skip
def test_an_axis_that_has_no_effect_gives_a_warning(plan, keys, axes, expected):
    (warning,) = plan(matrix(keys, f"{CELL}, chip: 910b, {axes}")).warnings
    assert expected in warning


def test_paddle_is_compiled_with_gcc_8_where_the_system_has_7(plan):
    own, plain = plan(
        "matrix: {target: paddle-legacy, cann: [5.0.2.alpha005, 6.0.1], chip: 910, arch: arm}"
    ).jobs
    assert (own.build.build_env, "g++-8" in own.build.build_apt) == ((), False)
    assert (plain.build.image, "g++-8" in plain.build.build_apt) == ("ubuntu:18.04", True)
    assert dict(plain.build.build_env) == {"CC": "gcc-8", "CXX": "g++-8"}


def test_paddles_flags_are_those_of_its_release(plan):
    old, new = (
        dict(job.build.env)
        for job in plan("matrix: {target: paddle-npu, cann: [6.0.1, 8.0.0], chip: 910}").jobs
    )
    assert (old["FLAGS_npu_storage_format"], new["FLAGS_npu_storage_format"]) == ("1", "0")
    assert (old.get("FLAGS_npu_jit_compile"), new["FLAGS_npu_jit_compile"]) == (None, "0")
    assert old["FLAGS_allocator_strategy"] == new["FLAGS_allocator_strategy"] == "naive_best_fit"
