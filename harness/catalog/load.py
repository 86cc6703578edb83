"""Join the built-in catalog files and the user's, whose entries come first."""

from __future__ import annotations

from pathlib import Path

from harness.catalog.axes import compile_test
from harness.catalog.catalog import Catalog
from harness.catalog.model import REQUIRED, CatalogFile
from harness.catalog.names import FOLDER
from harness.config.document import load_document
from harness.config.fields import as_list, overlay
from harness.config.problems import Problems


def load_catalog(own: Path | None = None, problems: Problems | None = None) -> Catalog:
    problems = problems or Problems(FOLDER)
    data = CatalogFile.model_construct()
    for path in (*sorted(FOLDER.glob("*.yaml")), *([own] if own else [])):
        written = load_document(path, problems) or {}
        later = CatalogFile.model_validate(written, context=problems)
        if path == own:
            _check_required(later, written, problems)
        lists = {k: v + getattr(data, k) for k, v in later if isinstance(v, list)}
        lists["pip"] = data.pip + later.pip
        chips = {
            f: overlay(data.chips[f], c) if f in data.chips else c for f, c in later.chips.items()
        }
        data = overlay(data, later).model_copy(update={**lists, "chips": data.chips | chips})
    catalog = Catalog(data)
    if own:
        _check_conditions(catalog, problems)
    return catalog


def _check_required(file: CatalogFile, written: object, problems: Problems) -> None:
    """Entries that fall short are reported and dropped."""
    for kind, keys in REQUIRED.items():
        entries = getattr(file, kind)
        if not entries or not isinstance(written, dict):
            continue
        keyed = isinstance(entries, dict)
        places = list(entries) if keyed else as_list(written.get(kind, [written] * len(entries)))
        for index, where in reversed(list(enumerate(places))):
            slot = where if keyed else index
            if missing := [
                key.rstrip("_") for key in (*keys, "source") if not getattr(entries[slot], key)
            ]:
                problems.error(
                    where, f"{kind}: this entry needs {' and '.join(f'`{k}`' for k in missing)}"
                )
                del entries[slot]


def _check_conditions(catalog: Catalog, problems: Problems) -> None:
    data = catalog.data
    rules = (*data.images, *data.installers, *data.pip, *data.unsupported)
    for when in (*(rule.when for rule in rules), *({"cann": pair.also} for pair in data.pairs)):
        for axis, patterns in when.items():
            for pattern in list(patterns):
                try:
                    compile_test(axis, [pattern], catalog.names)
                except ValueError as error:
                    problems.error(pattern, f"{axis}: {error}")
                    patterns.remove(pattern)
