"""`repair` and `label`: what is planned, and what the pipeline makes of the script's answer."""

import pytest

from harness.plan.render import Renderer
from harness.wheels.names import installable_name

CELL = "cann: 8.5.0, chip: 910b"
BUILT = "mine-1.0-py3-none-linux_x86_64.whl"


def matrix(keys, axes=CELL):
    return (
        f"matrix: {{target: mine, arch: x86, {axes}}}\ntargets:\n"
        f"  base: {{framework: torch, source: src, repair: false, label: {{local: base}}}}\n"
        f"  mine: {{{'' if 'extends' in keys else 'framework: torch, source: src, '}{keys}}}"
    )


@pytest.mark.parametrize(
    ("keys", "repairs"),
    [
        ("", True),
        ("repair: false", False),
        ("cann: {from: recording}", False),
        ("build: {wheel: false}", False),
        ("extends: base", False),
        ("extends: base, repair: {exclude: libfoo.so}", True),
    ],
)
def test_the_tools_are_installed_only_for_a_repair(plan, keys, repairs):
    (job,) = plan(matrix(keys)).jobs
    assert job.build.release.repair == repairs
    assert any(text.startswith("auditwheel") for text in job.build.build_pip) == repairs
    assert not any(text.startswith("auditwheel") for text in job.build.pip)


@pytest.mark.parametrize(
    ("keys", "axes", "texts"),
    [
        ("label: local", "cann: 9.0.0-beta.1, chip: a3", ["cann9.0.0.beta.1.a3"]),
        ("label: local", "chip: 310p", ["310p"]),
        ("label: local", f"{CELL}, soc_version: Ascend910B3", ["cann8.5.0.910b3"]),
        (
            'label: {local: "${{ chip }}.${{ size }}"}',
            f"{CELL}, size: [S, L]",
            ["910b.s", "910b.l"],
        ),
        ("extends: base, label: none", CELL, [""]),
    ],
)
def test_local_versions(plan, keys, axes, texts):
    releases = [job.build.release for job in plan(matrix(keys, axes)).jobs]
    assert sorted(release.local for release in releases) == sorted(texts)
    assert {release.label for release in releases} == {"local" if texts[0] else "none"}


def test_a_variant_names_the_provider_that_knows_a3(plan):
    label = "label: {provider: huawei-ascend-variant-provider}"
    (job,) = plan(matrix(label, "cann: 8.3.RC1, chip: a3")).jobs
    assert vars(job.build.release.variant) == {
        "label": "cann8.3.rc1.a3",
        "properties": ("ascend :: cann_version :: 8.3.rc1", "ascend :: npu_type :: a3"),
        "requires": "huawei-ascend-variant-provider>=0.0.2,<1",
        "plugin": "huawei_ascend_variant_provider.plugin:AscendVariantPlugin",
    }


@pytest.mark.parametrize(
    ("keys", "axes", "words"),
    [
        ("label: lokal", CELL, "did you mean 'local'"),
        ("label: local", "torch: 2.8.0", "has neither; give it `cann` or `chip`"),
        ("label: variant", "torch: 2.8.0", "has neither; give it `cann` or `chip`"),
        ("label: {local: +a}", CELL, "'+a' is not a local version"),
        ("label: {local: 'a ${{ chip }}'}", CELL, "'a 910b' is not a local version"),
        ("label: {local: '${{ chpi }}'}", CELL, "has no such axis"),
        ("label: {kind: variant, local: a}", CELL, "a wheel has one label"),
        ("label: {provider: nvidia}", CELL, "provider: unknown value 'nvidia'"),
        ("label: variant", "cann: 8.5.0, chip: 910", "does not know the chip 910"),
        ("label: variant", "chip: a3", "does not know the chip a3; write `provider: huawei-"),
        ("label: variant", "cann: 9.0.0-beta.1, chip: 910b", "cannot tell CANN 9.0.0-beta.1"),
        ("label: variant", "chip: 910b, python: 3.9", "does not run on Python 3.9"),
        ("repair: auditwheel", CELL, "is neither true nor false"),
        ("repair: {platform: manylinux_2_28_x86_64}", CELL, "with no architecture"),
        ("repair: {command: 'cp {wheel} .'}", CELL, "does not name {dest_dir}"),
        ("repair: {command: 'x ${{ chip }} {dest_dir}'}", CELL, "would be run as code"),
        ("repair: {command: 'x {dest_dir}', exclude: a}", CELL, "`command` replaces `exclude`"),
    ],
)
def test_mistakes_come_with_their_line(mistakes, keys, axes, words):
    (mistake,) = mistakes(matrix(keys, axes))
    assert mistake.startswith("4: ")
    assert words in mistake


def test_a_build_with_nothing_to_finish_runs_no_program(plan):
    (job,) = plan(matrix("repair: false")).jobs
    script = Renderer(None).render(job.build).files["release.sh"]
    assert all(line.startswith("#") for line in script.splitlines())


@pytest.mark.parametrize(
    "plain", [BUILT, "a-1+b.2-3x-cp311-abi3-manylinux1_x86_64.linux_x86_64.whl"]
)
def test_installable_name(plain):
    assert installable_name(plain) == plain
    for label in ("910b", "cann8.5.0.a3"):
        assert installable_name(plain.replace(".whl", f"-{label}.whl")) == plain


def release(lab, code, printed):
    def on_release(sandbox):
        sandbox.step.log.say(printed)
        return code

    lab.software.on_release = on_release
    lab.matrix("target: built")
    return lab.one()


@pytest.mark.rules
def test_an_unrepaired_wheel_goes_on_with_a_warning(lab):
    words = 'Cannot repair wheel, because required library "libgone.so" could not be located'
    for cell in (release(lab, 4, f"release.sh: not repaired: {words}"), lab.one()):
        assert (cell.status, cell.wheel.name) == ("verified", BUILT)
        assert words in cell.not_for_release
        assert "`repair.exclude`" in cell.not_for_release
        assert cell.not_for_release in cell.warnings


@pytest.mark.rules
@pytest.mark.parametrize(
    ("code", "printed", "status", "words"),
    [
        (3, "release.sh: failed: left 0 wheels", "failed", "failed: left 0 wheels"),
        (4, "No space left on device\nrelease.sh: not repaired: x", "error", "No space left"),
        (5, "release.sh: failed: python was ended by SIGKILL", "error", "SIGKILL"),
        (127, "bash: python: command not found", "error", "command not found"),
    ],
)
def test_other_failures_end_the_cell(lab, code, printed, status, words):
    cell = release(lab, code, printed)
    assert (cell.status, cell.wheel) == (status, None)
    assert words in cell.reason
