"""Finds the few rules that could match a flow. Generated Python carries a copy, so it needs only built-ins."""

from collections.abc import Sequence
from typing import Any


class FlowIndex:
    """Files numbers under aligned blocks around their services, sources and destinations, a level for each."""

    def __init__(self) -> None:
        self._root: dict[int, Any] = {}

    def add(self, number: int, *levels: Sequence[tuple[int, int]]) -> None:
        """Each level is sorted half-open ranges."""
        nodes = [self._root]
        for spans in levels:
            blocks = self._blocks(spans)
            nodes = [node.setdefault(shift, {}).setdefault(key, {}) for node in nodes for shift, key in blocks]
        for node in nodes:
            node[number] = None

    def candidates(self, *points: int | None) -> list[int]:
        """In order, every number filed around the points, and perhaps some more. None stands for any point."""
        nodes = [self._root]
        for point in points:
            sizes = [item for node in nodes for item in node.items()]
            if point is None:
                nodes = [node for _, blocks in sizes for node in blocks.values()]
            else:
                nodes = [blocks[point >> shift] for shift, blocks in sizes if point >> shift in blocks]
        return sorted({number for node in nodes for number in node})

    @staticmethod
    def _blocks(spans: Sequence[tuple[int, int]]) -> set[tuple[int, int]]:
        # Cutting at the widest gap keeps IPv4 apart from IPv6, and TCP from UDP.
        cut = max(range(1, len(spans)), key=lambda index: spans[index][0] - spans[index - 1][1], default=0)
        blocks = set()
        for part in filter(None, (spans[:cut], spans[cut:])):
            shift = (part[0][0] ^ (part[-1][1] - 1)).bit_length()
            blocks.add((shift, part[0][0] >> shift))
        return blocks
