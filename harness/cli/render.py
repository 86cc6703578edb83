"""cann-matrix render"""

from __future__ import annotations

import argparse
from collections import defaultdict
from pathlib import Path

from harness.cli.options import add_shared, load_selection, print_json
from harness.plan.render import CONSTRAINTS, Renderer
from harness.plan.render_folder import RenderFolder
from harness.redaction.redactor import Redactor
from harness.text import plural

_SCRIPTS = "scripts"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check",
        action="store_true",
        help="do not write anything, and exit with 1 if the files are out of date",
    )
    parser.add_argument(
        "--share-scripts",
        action="store_true",
        help="also keep one copy of each script in scripts/, so that git can ignore the others",
    )
    parser.epilog = "Files go to images/ beside the matrix file, or to --out DIR."
    add_shared(parser, "file", "select", "json")


def execute(args: argparse.Namespace) -> int:
    plan, jobs = load_selection(args)
    folder: Path = args.out or plan.path.parent / "images"
    place, renderer = RenderFolder(folder, plan.path), Renderer(plan.templates)
    redactor = Redactor(values=plan.tokens)
    builds = {
        job.build_name: job.build
        for job in jobs
        if not job.recipe.unsupported and not job.recipe.obstacle
    }
    wanted = {
        f"{name}/{file}": redactor.text(text)
        for name, build in builds.items()
        for file, text in renderer.render(build).files.items()
    }
    sharing = args.share_scripts or any(name.startswith(f"{_SCRIPTS}/") for name in place.own)
    copies = {name for name in wanted if sharing and name.endswith((".sh", CONSTRAINTS))}
    if not args.select:
        wanted |= _one_of_each({name: wanted[name] for name in copies})
    changed = [name for name, text in wanted.items() if place.read(name) != text]
    if args.check:  # A clone has the shared scripts only, until `render` is run in it.
        changed = [name for name in changed if name not in copies or (folder / name).exists()]
    dropped = set() if args.select else place.own - set(wanted)
    stale = sorted(name for name in dropped - set(place.others) if (folder / name).is_file())
    if not args.check:
        texts = {name: wanted[name] for name in changed}
        place.write(texts, stale, (place.own - dropped) | set(wanted))
    if args.json:
        print_json(
            {"folder": str(folder), "files": list(wanted), "changed": changed, "stale": stale}
        )
    elif args.check and (changed or stale):
        lines = [f"out of date: {folder / n}" for n in changed] + [
            f"stale: {folder / n}" for n in stale
        ]
        print("\n".join([*lines, "Run `cann-matrix render` to update them."]))
    else:
        work = (
            "up to date"
            if args.check
            else f"{plural(len(changed), 'file')} written, {len(stale)} removed"
        )
        print(f"{plural(len(builds), 'build')} in {folder}: {work}")
    return 1 if args.check and (changed or stale) else 0


def _one_of_each(scripts: dict[str, str]) -> dict[str, str]:
    """Each distinct script, by its path in scripts/. Those that share a name are numbered."""
    variants: dict[Path, dict[str, None]] = defaultdict(dict)
    for path, text in sorted(scripts.items()):
        variants[Path(Path(path).name)][text] = None
    return {
        f"{_SCRIPTS}/{name.stem}{f'-{number}' if len(texts) > 1 else ''}{name.suffix}": text
        for name, texts in variants.items()
        for number, text in enumerate(texts, 1)
    }
