"""A stand-in for CANN, the driver and cards, so that the real templates can run with none of them."""

import base64
import hashlib
import io
import json
import os
import stat
import subprocess
import tarfile
from pathlib import Path

from harness.catalog.load import load_catalog

EVERYTHING = ["paddlepaddle", "setuptools", *load_catalog().requirements("", {"cann": "8.5.0"})]
BARE = f"{{framework: paddle, wheel: WHEEL, pip: {{remove: {json.dumps(EVERYTHING)}}}}}"
KERNELS = "opp/built-in/op_impl/ai_core/tbe/kernel/config"
HEADER = """\
+------------------------------------------------------------------------------------+
| npu-smi 25.5.0                   Version: 25.5.0                                   |
+----------------------+---------------+---------------------------------------------+
| NPU   Name           | Health        | Power(W)   Temp(C)     Hugepages-Usage(page)|
| Chip                 | Bus-Id        | AICore(%)  Memory-Usage(MB)  HBM-Usage(MB)  |
+======================+===============+=============================================+"""


def library(path, code, *options):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", "-nostdlib", "-x", "c", "-", "-x", "none", "-o", path]
    subprocess.run(
        [*command, f"-Wl,-soname,{path.name},--no-as-needed", *options],
        input=code.encode(),
        check=True,
    )
    return path


class Cann:
    """Installers in the layout of their version. `aclrtNewCall` exists from 8.5.0 on."""

    def __init__(self, folder, version):
        self.version = version
        new = not version.startswith("8.3")
        root = folder / version / "Ascend"
        home = root / (f"cann-{version}" if new else f"ascend-toolkit/{version}")
        stub = library(
            home / "x86_64-linux/devlib/libascend_hal.so", "int halReady() { return 0; }"
        )
        code = "int halReady(); int aclInit(const char* config) { return halReady() ? 0 : 507033; }"
        self.ascendcl = library(
            home / "lib64/libascendcl.so", code + "void aclrtNewCall() {}" * new, stub
        )
        (home / "x86_64-linux/ascend_toolkit_install.info").write_text(
            f"package_name=Ascend-cann-toolkit\ninnerversion=V100\ncompatible_version=[1]\nversion={version}\n"
        )
        (root / "ascend-toolkit").mkdir(exist_ok=True)
        if new:
            (root / "cann").symlink_to(home.name)
        (root / "ascend-toolkit/latest").symlink_to("../cann" if new else version)
        # Like some official images, it puts devlib first, where it would hide the driver.
        (root / ("cann" if new else "ascend-toolkit") / "set_env.sh").write_text(
            'export ASCEND_HOME_PATH="${ASCEND_ROOT:-/usr/local/Ascend}/ascend-toolkit/latest"\n'
            'export LD_LIBRARY_PATH="$ASCEND_HOME_PATH/x86_64-linux/devlib:$ASCEND_HOME_PATH/lib64:$LD_LIBRARY_PATH"\n'
        )
        if new:
            (root / "ascend-toolkit/set_env.sh").symlink_to("../cann/set_env.sh")
        self.root = root
        kernels = (
            f"Ascend-cann-910b-ops_{version}" if new else f"Ascend-cann-kernels-910b_{version}"
        )
        self.files = {
            f"Ascend-cann-toolkit_{version}_linux-x86_64.run": installer(unpacking(root)),
            f"{kernels}_linux-x86_64.run": kernels_installer("ascend910b"),
            f"Ascend-cann-nnal_{version}_linux-x86_64.run": installer(
                'test -d "${ASCEND_HOME_PATH:?}/opp/built-in"\nmkdir -p /usr/local/Ascend/nnal/atb\n'
                "echo 'export ATB_HOME_PATH=\"atb $*\"' > /usr/local/Ascend/nnal/atb/set_env.sh"
            ),
        }

    def sums(self):
        return {name: hashlib.sha256(data).hexdigest() for name, data in self.files.items()}


def kernels_installer(folder):
    place = f"/usr/local/Ascend/ascend-toolkit/latest/{KERNELS}/{folder}/ops_nn"
    return installer(f"mkdir -p {place}\necho {{}} > {place}/binary_info_config.json")


def installer(script):
    padding = "#" * 300_000  # Enough to be cut in the middle.
    return f'#!/bin/bash\nset -e\ntest "$*" = "--quiet --install --install-for-all"\n{script}\n{padding}\n'.encode()


def unpacking(root):
    def anonymous(info):
        return info.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.add(root, "Ascend", filter=anonymous)
    return (
        "base64 -d <<END | tar -x -C "
        f"/usr/local\n{base64.encodebytes(buffer.getvalue()).decode()}END"
    )


def host(root, cards, inside=None, driver="25.5.0"):
    """A folder for CANN_MATRIX_HOST_ROOT. `cards` maps a number to (name, health, MB in use).

    Its npu-smi lists the cards whose nodes it can see. In a container it calls them `inside`, if given.
    """
    root = Path(root)
    for folder in ("dev", "run/lock", "usr/local/bin"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    (root / "run/lock").chmod(0o1777)
    for name in (
        "davinci_manager",
        "devmm_svm",
        "hisi_hdc",
        *(f"davinci{number}" for number in cards),
    ):
        if not os.path.lexists(root / "dev" / name):
            try:
                os.mknod(root / "dev" / name, stat.S_IFCHR | 0o666, os.makedev(1, 3))
            except PermissionError:
                (root / "dev" / name).symlink_to("/dev/null")
    library(
        root / "usr/local/Ascend/driver/lib64/driver/libascend_hal.so",
        "int halReady() { return 1; }",
    )
    (root / "usr/local/Ascend/driver/version.info").write_text(
        f"Version={driver}\nInnerversion=V1\n"
    )
    lines = ["#!/bin/sh", 'root="$(cd "$(dirname "$0")/../../.." && pwd)"', f"echo '{HEADER}'"]
    for number, (name, health, used) in cards.items():
        lines += [
            f'name={name}; [ "$root" != / ] || name={inside or name}',
            f'[ ! -e "$root/dev/davinci{number}" ] || echo "| {number} $name | {health} | 90.0 40 0 / 0 |\n'
            f'| 0 | 0000:C1:00.0 | 0 0 / 0 {used}/ 65536 |"',
        ]
    (root / "usr/local/bin/npu-smi").write_text("\n".join(lines) + "\n")
    (root / "usr/local/bin/npu-smi").chmod(0o755)
    return root
