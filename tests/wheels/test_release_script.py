"""The rendered release.sh, with the real auditwheel, variantlib and pip, on small real libraries."""

import json
import os
import platform
import shutil
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import pytest
import standin
from standin import library
from support import locked_pip_install, wheel_bytes

from harness.plan.release import REPAIR_TOOLS, VARIANT_TOOL
from harness.plan.render import Renderer
from harness.wheels.inspection import inspect_wheel
from harness.wheels.names import installable_name

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the stand-ins are x86_64")
TAG = "py3-none-linux_x86_64"
BEST = "py3-none-manylinux1_x86_64.manylinux_2_5_x86_64"
LOAD = "import ctypes\nnative = ctypes.CDLL(__path__[0] + '/native.so')\n"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A builder: the tools, a framework with its own OpenMP, CANN, and a library of the system."""
    folder = tmp_path_factory.mktemp("builder")
    tools = folder / "tools"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tools], check=True)
    wanted = [*REPAIR_TOOLS, VARIANT_TOOL, "wheel", "ascend-variant-provider==0.0.2"]
    locked_pip_install(sys.executable, tools, *wanted, "--prefix", tools, "--ignore-installed")
    openmp = library(folder / "made/libgomp.so.1", "int threads() { return 10; }")
    core = library(folder / "made/libframe.so", "int frame() { return 100; }")
    files = {f"frame/lib/{path.name}": path.read_bytes() for path in (openmp, core)}
    framework = folder / "frame-1.0-py3-none-any.whl"
    framework.write_bytes(wheel_bytes("frame", files=files))
    pip_install(folder / "packages", framework)
    counter = library(folder / "system/libcount.so.1", "static int n; int count() { return ++n; }")
    cann = standin.Cann(folder, "8.5.0")
    return SimpleNamespace(
        tools=tools,
        packages=folder / "packages",
        framework=framework,
        frame=[core, openmp],
        counter=counter,
        cann=cann,
        devlib=cann.root / "cann/x86_64-linux/devlib",
    )


def pip_install(site, *wheels):
    options = ["-q", "--no-index", "--no-compile", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *wheels], check=True)


class Bench:
    def __init__(self, world, plan, folder):
        self.world, self.plan, self.folder = world, plan, folder
        self.wheels, self.tools = folder / "my wheels", world.tools
        self.wheels.mkdir()

    def wheel(self, name, code, *options, version="1.2.0", files=(), requires=(), prefix=""):
        native = library(self.folder / name / "native.so", code, *options)
        members = {f"{name}/__init__.py": LOAD, f"{name}/native.so": native.read_bytes()}
        members = {prefix + member: data for member, data in members.items()} | dict(files)
        path = self.wheels / f"{name}-{version}-{TAG}.whl"
        path.write_bytes(wheel_bytes(name, version, TAG, members, requires))
        return path

    def release(self, keys="", code=0, axes="cann: 8.5.0, chip: 910b", **env):
        (job,) = self.plan(
            f"matrix: {{target: mine, arch: x86, {axes}}}\n"
            f"targets: {{mine: {{framework: torch, source: src, {keys}}}}}"
        ).jobs
        files = Renderer(None).render(job.build).files
        for name in ("release.sh", "with-cann.sh"):
            (self.folder / name).write_text(files[name])
        variables = {
            "PATH": f"{self.tools}/bin:/usr/bin:/bin",
            "PYTHONPATH": str(self.world.packages),
            "ASCEND_ROOT": str(self.world.cann.root),
            "LD_LIBRARY_PATH": f"{self.world.counter.parent}:{self.world.frame[0].parent}",
        }
        done = subprocess.run(
            ["bash", "with-cann.sh", "bash", "release.sh", self.wheels.name],
            cwd=self.folder,
            env=variables | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == code, done.stdout
        self.output = done.stdout
        return sorted(self.wheels.iterdir())

    def value(self, wheels, code):
        """Install with pip, and evaluate where only CANN and the driver are outside the wheels."""
        site = self.folder / "site"
        pip_install(site, *wheels)
        search = f"{self.world.cann.ascendcl.parent}:{self.world.devlib}"
        env = {"PYTHONPATH": str(site), "LD_LIBRARY_PATH": search}
        return subprocess.check_output([sys.executable, "-c", code], env=env, text=True).strip()


@pytest.fixture
def bench(world, plan, tmp_path):
    return Bench(world, plan, tmp_path)


def libraries(wheel):
    """The file names, without the hash that auditwheel adds."""
    names = (name.rpartition("/")[2] for name in zipfile.ZipFile(wheel).namelist())
    return sorted(name.partition(".")[0].partition("-")[0] for name in names if ".so" in name)


def search_path(bench, member):
    command = [bench.tools / "bin/patchelf", "--print-rpath", bench.folder / "site" / member]
    return subprocess.check_output(command, text=True).strip().split(":")


def test_only_libraries_that_users_do_not_have_are_copied_in(bench, world):
    code = """int aclInit(), halReady(), frame(), threads(), count();
    int answer() { return aclInit() + halReady() + frame() + threads() + count(); }"""
    needs = [world.cann.ascendcl, world.devlib / "libascend_hal.so", *world.frame, world.counter]
    paths = "-Wl,-rpath,$ORIGIN/../frame/lib:$ORIGIN/../../../lib:/build"
    bench.wheel("mine", code, *needs, paths)
    (wheel,) = bench.release(AUDITWHEEL_PLAT="manylinux_2_28_x86_64")
    assert wheel.name == f"mine-1.2.0-{BEST}.whl"
    assert libraries(wheel) == ["libcount", "native"]
    loaded = bench.value([wheel, world.framework], "import mine; print(mine.native.answer())")
    assert loaded == str(507033 + 100 + 10 + 1)
    assert sorted(search_path(bench, "mine/native.so")) == [
        "$ORIGIN/../../../lib",
        "$ORIGIN/../frame/lib",
        "$ORIGIN/../mine.libs",
    ]


def test_a_copy_of_cann_s_library_is_left_out_and_the_system_s_namesake_is_not(bench, world):
    root = shutil.copytree(world.cann.root, bench.folder / "Ascend", symlinks=True)
    library(root / "cann/toolchain/libquadmath.so.0", "")
    copy = shutil.copy(world.cann.ascendcl, bench.folder)
    bench.wheel("mine", "", copy, "-l:libquadmath.so.0", f"-Wl,-rpath,{bench.folder}")
    (wheel,) = bench.release(ASCEND_ROOT=str(root))
    assert libraries(wheel) == ["libquadmath", "native"]


def test_several_wheels_share_their_libraries_and_install_together(bench, world):
    shared = library(bench.folder / "build/libshared.so", "int shared() { return 20; }")
    code = "int shared(), count(); int answer() { return shared() + count(); }"
    options = [shared, world.counter, f"-Wl,-rpath,{shared.parent}"]
    version, data = "1.2.0+g1a2", "core-1.2.0+g1a2.data/platlib/"
    files = {f"{data}core/lib/libshared.so": shared.read_bytes()}
    bench.wheel("core", code, *options, version=version, files=files, prefix=data)
    bench.wheel("ops", code, *options, requires=[f"Core=={version}", "pure (==1.2) ; os_name!='x'"])
    pure = wheel_bytes("pure", "1.2.0", requires=["ops==1.2.*"])
    (bench.wheels / "pure-1.2.0-py3-none-any.whl").write_bytes(pure)
    core, ops, pure = wheels = bench.release("label: local", axes="cann: 8.3.RC1, chip: 910b")
    shutil.rmtree(shared.parent)
    assert [wheel.name for wheel in wheels] == [
        f"core-1.2.0+g1a2.cann8.3.rc1.910b-{BEST}.whl",
        f"ops-1.2.0+cann8.3.rc1.910b-{BEST}.whl",
        "pure-1.2.0+cann8.3.rc1.910b-py3-none-any.whl",
    ]
    assert libraries(core) == ["libcount", "libshared", "native"]
    assert libraries(ops) == ["libcount", "native"]
    assert inspect_wheel(ops, ops.name).requires == [
        "Core==1.2.0+g1a2.cann8.3.rc1.910b",
        'pure==1.2.0+cann8.3.rc1.910b; os_name != "x"',
    ]
    script = (
        "import ops, core; from importlib.metadata import version;"
        "print(ops.native.answer(), core.native.answer(), version('core'))"
    )
    # The counter goes on from one wheel to the other, so one copy of it was loaded.
    assert bench.value(wheels, script) == "21 22 1.2.0+g1a2.cann8.3.rc1.910b"
    unpack = [bench.tools / "bin/python", "-m", "wheel", "unpack", "-d", bench.folder / "out", core]
    subprocess.run(unpack, check=True)  # It checks every hash in RECORD.


def test_a_pure_wheel_passes_through(bench):
    path, content = bench.wheels / "pure-1.0-py3-none-any.whl", wheel_bytes("pure")
    path.write_bytes(content)
    assert bench.release() == [path]
    assert path.read_bytes() == content


def test_exclude_and_platform_adjust_the_repair(bench, world):
    bench.wheel("mine", "", world.counter)
    (wheel,) = bench.release("repair: {exclude: 'libcount*', platform: manylinux_2_28}")
    assert wheel.name == "mine-1.2.0-py3-none-manylinux_2_28_x86_64.whl"
    assert libraries(wheel) == ["native"]


def test_a_wheel_that_cannot_be_repaired_is_kept_and_labelled(bench):
    bench.wheel("mine", "", library(bench.folder / "gone/libgone.so", ""))
    (wheel,) = bench.release("label: {local: My-Text}", code=4)
    assert wheel.name == f"mine-1.2.0+my.text-{TAG}.whl"
    assert (
        "release.sh: not repaired: Cannot repair wheel, because required library "
        '"libgone.so" could not be located\n'
    ) in bench.output


def test_symbols_that_are_too_new_for_the_platform_are_reported(bench):
    bench.wheel("mine", "int getrandom(); int answer() { return getrandom(); }", "-lc")
    bench.release("repair: {platform: manylinux2014}", code=4)
    assert (
        f'not repaired: cannot repair "mine-1.2.0-{TAG}.whl" to "manylinux2014_x86_64" ABI '
        "because of the presence of too-recent versioned symbols"
    ) in bench.output


def test_a_command_replaces_auditwheel_and_may_not_copy_cann(bench, world):
    built = bench.wheel("mine", "", world.cann.ascendcl)
    before, command = built.read_bytes(), "python -m auditwheel repair -w {dest_dir} {wheel}"
    assert bench.release(f"repair: {{command: '{command}'}}", 3, CANN_DEVLIB="1") == [built]
    assert "failed: the repair copied CANN's libascend_hal.so into the wheel" in bench.output
    bench.release("repair: {command: 'ls {dest_dir}'}", 3)
    assert "left 0 wheels, not one" in bench.output
    assert built.read_bytes() == before
    keys = f"env: {{SKIP: libascendcl.so}}, repair: {{command: '{command} --exclude $SKIP'}}"
    assert [wheel.name for wheel in bench.release(keys)] == [f"mine-1.2.0-{BEST}.whl"]


@pytest.mark.parametrize("fault", ["echo 'write: No space left on device' >&2", "kill -9 $$"])
def test_a_broken_host_is_no_reason_to_go_on_without_the_repair(bench, world, fault):
    bench.wheel("mine", "", world.counter)
    programs = {
        "patchelf": f'[ "$1" != --version ] || exec echo patchelf 0.18\n{fault}\nexit 1',
        "python": f'exec {bench.tools}/bin/python "$@"',
    }
    for name, script in programs.items():
        (bench.folder / name).write_text(f"#!/bin/sh\n{script}")
        (bench.folder / name).chmod(0o755)
    bench.release(code=5, PATH=f"{bench.folder}:{os.defpath}")


def test_a_variant_is_the_same_each_time_and_the_provider_chooses_it(bench, world):
    more = [library(bench.folder / f"more/lib{name}.so", "") for name in "abcd"]
    options, made = [world.counter, *more], []
    keys = f"label: variant, env: {{LD_LIBRARY_PATH: {more[0].parent}}}"
    for zone in ("UTC", "UTC-8"):
        bench.wheel("mine", "int count(); int answer() { return count(); }", *options)
        (wheel,) = bench.release(keys, axes="cann: 8.3.RC1, chip: 910b", TZ=zone)
        made.append(wheel.read_bytes())
        wheel = wheel.replace(bench.folder / wheel.name)
    assert made[0] == made[1]
    assert wheel.name == f"mine-1.2.0-{BEST}-cann8.3.rc1.910b.whl"
    assert inspect_wheel(wheel, wheel.name).version == "1.2.0"
    plain = shutil.copy(wheel, bench.folder / installable_name(wheel.name))
    assert bench.value([plain], "import mine; print(mine.native.answer())") == "1"

    index = bench.folder / "index"
    index.mkdir()
    shutil.copy(wheel, index)
    generate = (
        "from variantlib.commands.generate_index_json import *; generate_index_json(['-d', '.'])"
    )
    subprocess.run([bench.tools / "bin/python", "-c", generate], cwd=index, check=True)
    choose = """import json; from variantlib.api import get_variants_by_priority as choose
print(json.dumps([v.label for v in choose(variants_json=json.load(open("mine-1.2.0-variants.json")))]))"""

    def chosen(card, cann):
        host = standin.host(bench.folder / card, {0: (card, "OK", 0)})
        home = standin.Cann(bench.folder / card / cann, cann).root / "ascend-toolkit/latest"
        env = {"PATH": f"{host}/usr/local/bin:{os.defpath}", "ASCEND_TOOLKIT_HOME": str(home)}
        command = [bench.tools / "bin/python", "-c", choose]
        return json.loads(subprocess.check_output(command, cwd=index, env=env))

    assert chosen("910B3", "8.3.RC1") == ["cann8.3.rc1.910b", "null"]
    assert chosen("910B3", "8.5.0") == chosen("310P3", "8.3.RC1") == ["null"]


@pytest.mark.slow
@pytest.mark.parametrize(("version", "code", "tag"), [("3.7", 4, TAG), ("3.9", 0, BEST)])
def test_older_pythons(bench, world, version, code, tag):
    prefix = bench.folder / "python"
    create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", prefix]
    subprocess.run([*create, f"python={version}", "pip"], check=True)
    locked_pip_install(prefix / "bin/python", prefix, *REPAIR_TOOLS, "wheel", "packaging")
    bench.tools = prefix
    bench.wheel("mine", "", world.counter, world.cann.ascendcl, *world.frame)
    (wheel,) = bench.release("label: local", code)
    assert wheel.name == f"mine-1.2.0+cann8.5.0.910b-{tag}.whl"
    assert libraries(wheel) == (["native"] if code else ["libcount", "native"])
    assert ("is too old for auditwheel" in bench.output) == bool(code)
