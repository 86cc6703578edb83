"""Choose the steps of a bisection among commits, which may have merges, or along a list."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

Judgement = Literal["good", "bad", "skip"]
MOST_SKIPS = 12


class Search:
    """A set of candidates is an integer, with one bit for each."""

    def __init__(self, parents: Mapping[str, Sequence[str]]) -> None:
        """`parents` has what may be the first bad one: ancestors first, and the bad end last."""
        self._names = list(parents)
        self._ancestors: dict[str, int] = {}
        for number, (name, own) in enumerate(parents.items()):
            self._ancestors[name] = 1 << number
            for parent in own:
                self._ancestors[name] |= self._ancestors.get(parent, 0)
        self.bad = self._names[-1]
        """The earliest that is known to be bad."""
        self._left = self._ancestors[self.bad]
        self._skipped: set[str] = set()

    @classmethod
    def along(cls, values: Sequence[str]) -> Search:
        """`values` follow the good end, and end with the bad one."""
        return cls({value: values[max(n - 1, 0) : n] for n, value in enumerate(values)})

    @property
    def candidates(self) -> list[str]:
        return [name for number, name in enumerate(self._names) if self._left >> number & 1]

    def record(self, name: str, judgement: Judgement) -> None:
        if judgement == "bad":
            self.bad = name
            self._left &= self._ancestors[name]
        elif judgement == "good":
            self._left &= ~self._ancestors[name]
        else:
            self._skipped.add(name)

    def __iter__(self) -> Iterator[str]:
        """Record each step's judgement before asking for the next."""
        while len(self._skipped) < MOST_SKIPS and (name := self._choose()):
            yield name

    def _choose(self) -> str | None:
        """The one that best halves the candidates. Broken ones come in runs, so keep away from them."""
        testable = self._left
        for name in self._skipped:
            testable &= ~(1 << self._names.index(name))
        sizes = {name: (self._ancestors[name] & testable).bit_count() for name in self.candidates}
        skipped = [size for name, size in sizes.items() if name in self._skipped]
        distance, half = 2 ** len(skipped) // 8, testable.bit_count() / 2

        def preference(name: str) -> tuple[float, float]:
            nearest = min((abs(sizes[name] - size) for size in skipped), default=0)
            return -min(nearest, distance), abs(sizes[name] - half)

        untried = (name for name in sizes if name != self.bad and name not in self._skipped)
        return min(untried, key=preference, default=None)
