"""What `check` reads before anything runs: the script, its packages, its files and the kernels."""

import json
from pathlib import Path

import pytest
from support import ROOT, SHARED, needs_shared

from harness.catalog.load import load_catalog
from harness.check import question, visible
from harness.check.kernels import from_catalog, from_checkout
from harness.check.packages import gather_packages
from harness.check.script import choose_framework, read_script
from harness.check.workflow import plan_check
from harness.cli.check import check
from harness.config.problems import Problems
from harness.errors import InputError
from harness.matrix.load import load_settings


@pytest.mark.parametrize(
    ("code", "arguments", "is_for_cuda", "devices"),
    [
        ("x.cuda()", [], True, 1),
        ("x.to('cuda:2')", [], True, 3),
        ("x.to(device)", ["--device=cuda"], True, 1),
        ("x.to('npu' if torch.npu.is_available() else 'cuda')", [], False, 1),
        ("import torch_npu; torch.cuda.is_available()", [], False, 1),
        ("torch.cuda.manual_seed_all(0)", [], False, 1),
        ("torch.npu.set_device(3)", [], False, 4),
        ("print('no cuda here')  # cuda", [], False, 1),
        ("from tools import train", [], True, 1),
    ],
)
def test_the_device_that_a_script_is_written_for(project, code, arguments, is_for_cuda, devices):
    project.write("tools/train.py", "model.cuda()")
    script = read_script(project.write("main.py", f"import torch\n{code}"), arguments)
    assert (script.is_for_cuda, script.devices) == (is_for_cuda, devices)


@pytest.mark.parametrize(
    ("data", "framework"),
    [
        (b"\xef\xbb\xbffrom transformers import pipeline\r\n", "torch"),
        ("# coding: gbk\nimport paddlenlp  # 模型".encode("gbk"), "paddle"),
    ],
)
def test_the_framework_is_read_from_the_imports(project, data, framework):
    (project.path / "a.py").write_bytes(data)
    assert choose_framework(read_script(project.path / "a.py", [])) == framework


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.py"], "absent.py: no such file"),
        (["broken.py"], "broken.py:2: not valid Python"),
        (["wide.py"], "wide.py:1: not valid Python"),
        (["plain.py"], "imports neither torch nor paddle; name one"),
        (["book.ipynb"], "is a notebook"),
        (["--chip", "4090", "a.py"], "--chip: "),
        (["--cann", "new", "a.py"], "--cann: "),
        (["--plugin", "new", "a.py"], "--plugin: 'new' is not a version"),
        (["a.py", "--chip", "310p"], "--chip 310p comes after the script"),
        (["--chip", "310p", "a.py", "--cann=8.5.0"], "--cann 8.5.0 comes after the script"),
        (["--steps", "0", "a.py"], "'0' is not a whole number above 0"),
        (["--time", "soon", "a.py"], "write it like 90s"),
        (["--pip", "numpy 2", "a.py"], "--pip: 'numpy 2' is not a requirement"),
        (["-r", "needs.txt", "a.py"], "needs.txt:2: '-e .' is not a requirement"),
        (["-r", "absent.txt", "a.py"], "absent.txt: cannot be read"),
        (["--mount", "absent", "a.py"], "--mount absent: no such file"),
        (["--env", "NOT_SET_ANYWHERE", "a.py"], "is not set here"),
        (["--kernels", ".", "a.py"], "are for Paddle"),
        (["--kernels", ".", "--framework", "paddle", "a.py"], "registers no kernel"),
    ],
)
def test_bad_input_is_named(project, arguments, message):
    project.write("a.py", "import torch")
    project.write("broken.py", "import torch\nprint(“x”)")
    project.write("plain.py", "print(1)")
    project.write("needs.txt", "numpy\n-e .")
    (project.path / "wide.py").write_text("import torch", encoding="utf-16")
    assert message in project.cli("check", *arguments, code=2).stderr


def test_a_chip_that_upstream_rules_out_gets_no_answer(project):
    project.write("a.py", "import torch")
    done = project.cli("check", "--json", "--engine", "local", "--chip", "310", "a.py", code=3)
    (cell,) = json.loads(done.stdout)["cells"]
    assert (cell["ending"], cell["finished"], cell["operators"]) == ("unsupported", False, [])
    assert "Unsupported soc version" in cell["reason"]


@pytest.mark.parametrize(
    ("code", "before", "after", "warns"),
    [
        ("add_argument('--chip')", [], ["--chip", "310p"], True),
        ("", ["--chip", "910b"], ["--chip", "310p"], True),
        ("", ["--chip", "310p"], ["--chip", "310p"], False),
        ("", [], ["--chip", "potato", "--plugin", "mine", "--steps", "2"], False),
    ],
)
def test_a_scripts_own_option_is_passed_on(project, monkeypatch, code, before, after, warns):
    tasks = []
    monkeypatch.setattr(question, "check_script", lambda _, task, *__: tasks.append(task) or [])
    monkeypatch.chdir(project.path)
    project.write("a.py", f"import torch\n{code}")
    assert check.main([*before, "a.py", *after], standalone_mode=False) == 0
    assert (list(tasks[0].script.arguments), bool(tasks[0].script.warnings)) == (after, warns)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_packages_never_replace_the_framework(project, encoding):
    project.write("more/base.txt", "timm>=1.0 \\\n  --hash=sha256:00\n")
    text = (
        "--extra-index-url https://user:secret@example.invalid\r\n-r more/base.txt\r\n"
        "torch==2.1.0+cu118  # 版本\r\nTorch_NPU\r\ntorchvision==0.16\r\nnvidia-cudnn-cu12==9\r\n"
        "opencv-python>=4\r\n"
    )
    (project.path / "r.txt").write_bytes(text.encode(encoding))
    found = gather_packages(["einops"], [project.path / "r.txt"])
    assert found.requirements == ("einops", "opencv-python-headless>=4", "timm>=1.0", "torchvision")
    notes = [note.rpartition("r.txt:")[2] for note in found.notes]
    assert [note[0] for note in notes] == ["1", "3", "5", "6"]
    assert "torch==2.1.0+cu118 is left out" in notes[1]
    assert "secret" not in "".join(notes)


def test_a_requirements_file_that_includes_itself(project):
    with pytest.raises(InputError, match="includes itself"):
        gather_packages([], [project.write("r.txt", "-r r.txt")])


@pytest.mark.parametrize(
    ("framework", "chip", "given", "expected"),
    [
        ("torch", "310p", {}, ("9.1.0", "2.12.0")),
        ("torch", "910b", {"cann": "8.5.0"}, ("8.5.0", "2.9.0")),
        ("torch", "910b", {"plugin": "2.8.0"}, ("8.3.RC1", "2.8.0")),
        ("paddle", "910b", {}, ("8.0.0", "3.2.0")),
        ("paddle", "910", {}, ("7.0.1", "2.6.1")),
    ],
)
def test_the_newest_recommended_pair_is_the_default(framework, chip, given, expected):
    catalog, settings = load_catalog(None, Problems(Path())), load_settings(Path("absent"))
    (job,) = plan_check(framework, [chip], {"arch": "x86_64", **given}, catalog, settings).jobs
    assert (job.axes["cann"], job.axes["plugin"]) == expected
    assert job.recipe.pairing.level == "recommended"


def test_small_files_are_copied_and_large_folders_are_not(project, monkeypatch):
    monkeypatch.setattr(visible, "MOST_FILES", 8)
    monkeypatch.chdir(project.path)
    for name in ("tools/run.py", "tools/a.py", "set.yaml", ".git/x", "env/pyvenv.cfg", "cache/x"):
        project.write(name, "")
    for number in range(9):
        project.write(f"data/{number}", "1")
    (project.path / "out").mkdir()
    (project.path / "out/up").symlink_to(project.path)
    found = visible.find_visible(Path("tools/run.py"), [], False, project.path / "cache")

    def names(paths):
        return sorted(str(path.relative_to(project.path)) for path in paths)

    assert names(found.files) == ["set.yaml", "tools/a.py", "tools/run.py"]
    assert (names(found.folders), names(found.too_large)) == (["out"], ["data"])


def test_kernels_are_read_from_a_checkout(project):
    project.write(
        "backends/npu/kernels/a.cc",
        """
        // PD_REGISTER_PLUGIN_KERNEL(gone, npu, ALL_LAYOUT, K, float) {}
        PD_REGISTER_PLUGIN_KERNEL(set_value,
                                  npu,
                                  ALL_LAYOUT,
                                  custom_kernel::K,
                                  float,
        #if (CANN_VERSION_CODE >= 700000)
                                  phi::dtype::float16,
        #endif
                                  phi::dtype::complex<float>,
                                  int64_t) {}
        """,
    )
    project.write("backends/mlu/b.cc", "PD_REGISTER_PLUGIN_KERNEL(b, mlu, ALL_LAYOUT, K, int) {}")
    found = from_checkout(project.path).kernels
    assert found == {"set_value": ["complex64", "float16", "float32", "int64"]}
    through_macros = from_checkout(ROOT / "reference").kernels
    assert through_macros["relu"] == through_macros["matmul"] == ["float32", "float64"]
    assert "name" not in through_macros


@needs_shared
def test_the_catalogs_kernels_are_those_of_the_source_table():
    rows = (SHARED / "facts/paddle_npu_kernels.csv").read_text().splitlines()
    for ref, plugin in (("release/2.6", "2.6.1"), ("develop", "3.2.0")):
        names = {row.split(",")[1] for row in rows if row.startswith(f"{ref},")}
        assert set(from_catalog(plugin).kernels) == names
    assert "October 2024" in from_catalog("3.2.0").source
