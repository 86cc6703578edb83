"""The many names of chips and CANN releases."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, field

import yaml

from harness.catalog.versions import parse_cann
from harness.decoding import TEXT_LOADER
from harness.errors import suggest
from harness.files import DATA

FOLDER = DATA / "catalog"


def bare_chip(name: str) -> str:
    return re.sub(r"^(huawei|\u534e\u4e3a)? ?(ascend|\u6607\u817e)[ _-]?", "", name.lower())


def _product_key(name: str) -> str:
    """People write a product with or without its maker, its spaces and the word Atlas."""
    return re.sub(r"^(huawei|\u534e\u4e3a)?(atlas)?", "", re.sub(r"[\W_]", "", name.lower()))


@dataclass(frozen=True, eq=False)
class Names:
    chips: dict[str, str]
    """A pattern for each family."""
    releases: dict[str, str]
    """The release for each alias, in lower case."""
    products: dict[str, str] = field(default_factory=dict)
    """The family of each board or server."""
    socs: tuple[str, ...] = ()
    """Patterns for the names that mean one SoC."""

    def soc(self, name: str) -> str | None:
        """The SoC that a chip's name means, as CANN spells it. None for a family or a product."""
        bare = bare_chip(name.strip()).replace(" ", "")
        if not any(re.fullmatch(pattern, bare) for pattern in self.socs):
            return None
        return "Ascend" + re.sub("PRO|PREMIUM", lambda word: word[0].title(), bare.upper())

    def product(self, name: str) -> str | None:
        """The board or server that a name means, as the catalog spells it."""
        key, keys = _product_key(name), {_product_key(p): p for p in self.products}
        series = re.match(r"\d+[a-z]*?a[23]", key)
        alike = [keys[k] for k in keys if series and k.startswith(series[0])]
        return keys.get(key) or (alike[0] if len(alike) == 1 else None)

    def chip(self, name: str) -> str:
        """The family that a name in a matrix stands for. Raises ValueError."""
        bare = bare_chip(name).replace(" ", "")
        for family, pattern in self.chips.items():
            if bare == family or (pattern and re.fullmatch(pattern, bare)):
                return family
        key = _product_key(name)
        longer = [product for product in self.products if _product_key(product).startswith(key)]
        if same := [product for product in longer if _product_key(product) == key]:
            return self.products[same[0]]
        # The generation decides the chip, whatever follows it: Atlas 900 A2, Atlas 900 A2 PoDc.
        if series := re.match(r"\d+[a-z]*?a[23]", key):
            families = {
                f for p, f in self.products.items() if _product_key(p).startswith(series[0])
            }
            if len(families) == 1:
                return families.pop()
        if "atlas" not in bare:
            raise ValueError(f"unknown chip {name!r}; {suggest(bare, self.chips)}")
        if key and longer:
            choices = ", ".join(f"{product} ({self.products[product]})" for product in longer)
            raise ValueError(
                f"{name!r} is only the start of a product's name; choose from {choices}"
            )
        remedy = f"give the chip's name from `npu-smi info`, or a product: {suggest(name, self.products)}"
        raise ValueError(f"unknown product {name!r}; {remedy}")

    def cann(self, name: str) -> str:
        """Raises ValueError."""
        if name.lower() in self.releases:
            return self.releases[name.lower()]
        if re.fullmatch(r"(?i)cann\w+", name):
            short = [alias for alias in self.releases if alias.startswith("cann")]
            raise ValueError(
                f"unknown short form {name!r}; write it in full, or {suggest(name, short)}"
            )
        return parse_cann(name).text


@functools.cache
def built_in_names() -> Names:
    """For commands that have no matrix file, and so no catalog of the user's."""
    chips = yaml.load((FOLDER / "chips.yaml").read_bytes(), TEXT_LOADER)["chips"]
    releases = yaml.load((FOLDER / "releases.yaml").read_bytes(), TEXT_LOADER)["releases"]
    return Names(
        {f: _either(c["names"]) for f, c in chips.items()},
        {alias.lower(): r["cann"] for r in releases for alias in r.get("aliases", ())},
        {product: f for f, c in chips.items() for product in c["products"]},
        tuple(_either(c["socs"]) for c in chips.values() if "socs" in c),
    )


def _either(patterns: str | list[str]) -> str:
    return patterns if isinstance(patterns, str) else "|".join(patterns)
