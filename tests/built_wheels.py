"""Made-up results of source builds, with real wheel files beside them."""

import hashlib

from records import result
from support import wheel_bytes

from harness.results.record import WheelRecord

_AGAIN = "--force-reinstall --no-deps "


def stored_wheel(out, cell, content, name="aclinfo-1.2.0-py3-none-any.whl", requires=()):
    """A wheel whose module has `content` as its BUILD."""
    project, version, *_ = name.split("-")
    module = {f"{project}.py": f"BUILD = {content!r}\n"}
    data = wheel_bytes(project, version, files=module, requires=requires)
    path = f"cells/{cell}/wheels/{name}"
    (out / path).parent.mkdir(parents=True, exist_ok=True)
    (out / path).write_bytes(data)
    return WheelRecord(
        name=name, sha256=hashlib.sha256(data).hexdigest(), size=len(data), path=path
    )


def built(out, chip="910b", cann="8.5.0", status="built", *, axes=(), content="", **more):
    """The cell of a target `aclinfo`. `names` are those of its wheels."""
    axes = {"cann": cann, "arch": "x86_64", "chip": chip, **dict(axes)}
    prefixes = {"cann": "cann", "python": "py", "torch": "torch"}
    target = more.setdefault("target", "aclinfo")
    cell = "-".join([target, *(prefixes.get(axis, "") + value for axis, value in axes.items())])
    more = {"build": cell, "label": "build", "source_tree": {"sha256": "1"}, **more}
    names = more.pop("names", ["aclinfo-1.2.0-py3-none-any.whl"])
    requires = more.pop("requires", ())
    wheels = [stored_wheel(out, cell, content or more["build"], name, requires) for name in names]
    if status == "verified":
        more.setdefault("device", "ascend")
    if names:
        lines = (f"pip install {options}{' '.join(names)}" for options in ("", _AGAIN))
        more.setdefault("install", list(lines))
    more |= {"wheel": next(iter(wheels), None), "more_wheels": wheels[1:]}
    return result(status, axes=axes, id=cell, **more)
