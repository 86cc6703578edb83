"""`check` against the plain script, for one training step: python benchmarks/check.py [OPTION...].

The plain script runs on this host, in the environment that the local engine makes for the check.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

import rig

ROUNDS = 3
SCRIPT = """
import sys, torch, torchvision
device = sys.argv[1]
model = torchvision.models.resnet18().to(device)
optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
images, labels = torch.randn(8, 3, 224, 224).to(device), torch.randint(1000, (8,)).to(device)
loss = torch.nn.functional.cross_entropy(model(images), labels)
loss.backward()
optimizer.step()
print(loss.item())
"""


def measure(folder: Path) -> dict[str, list[float]]:
    project, cache = folder / "project", folder / "cache"
    project.mkdir()
    (project / "train.py").write_text(SCRIPT)
    check = [*rig.HARNESS, "check", "--cache", cache, "--pip", "torchvision", *sys.argv[1:]]
    for engine in ("docker", "local"):
        rig.timed([*check, "--engine", engine, "train.py", "npu"], project)
    (package,) = cache.glob("environments/*/lib/python3.??/site-packages/torchvision")
    commands = {
        "plain": [package.parents[3] / "bin/python", "train.py", "cpu"],
        "check of a script for the NPU": [*check, "--engine", "docker", "train.py", "npu"],
        "check of a script for the CPU": [*check, "--engine", "docker", "train.py", "cpu"],
    }
    env = {**os.environ, "TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}
    rig.timed(commands["plain"], project, env)  # It compiles the modules that it imports.
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            times[name].append(rig.timed(command, project, env)[0])
    rig.timed([*rig.HARNESS, "clean", "--cache", cache, "--cache-size", "1k"], project)
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        times = measure(Path(folder))
    plain = statistics.median(times["plain"])
    for name, seconds in times.items():
        print(
            f"{name}: {rig.spread(seconds)}, {statistics.median(seconds) / plain:.1f} times plain"
        )


if __name__ == "__main__":
    main()
