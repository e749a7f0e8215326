"""One line of the benchmark's table."""

from dataclasses import dataclass

HEADER = "| What | tracerd | Compared with | Ratio | Target | Met |\n|---|---|---|---|---|---|"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass
class Row:
    what: str
    value: float
    unit: str
    peer: str = ""
    peer_value: float | None = None
    most_ratio: float | None = None
    most_value: float | None = None

    def __str__(self) -> str:
        peer = ratio = target = met = ""
        if self.peer_value is not None:
            peer = f"{self.peer}: {_number(self.peer_value)} {self.unit}"
            ratio = f"{self.value / self.peer_value:.2f}" if self.peer_value else ""
            if self.most_ratio is not None:
                target = f"ratio ≤ {self.most_ratio:.2f}"
                met = "yes" if self.value <= self.most_ratio * self.peer_value else "NO"
        if self.most_value is not None:
            target = f"≤ {_number(self.most_value)} {self.unit}"
            met = "yes" if self.value <= self.most_value else "NO"
        cells = [self.what, f"{_number(self.value)} {self.unit}", peer, ratio, target, met]
        return "| " + " | ".join(cells) + " |"
