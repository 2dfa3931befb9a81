"""Prints the rows of a Markdown table of measures and their targets."""

from typing import Optional


def heading() -> None:
    print("| Measure | Target | Measured | Met |\n|---|---|---|---|", flush=True)


def show(measure: str, target: str, measured: str, met: Optional[bool]) -> None:
    print(f"| {measure} | {target} | {measured} | {'' if met is None else 'yes' if met else '**no**'} |", flush=True)


def figure(value: float) -> str:
    """Three digits, or the whole number if it has more."""
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def at_least(measure: str, target: float, value: float, unit: str, detail: str = "") -> None:
    show(measure, f"{target:g}{unit}", f"{figure(value)}{unit}{f' ({detail})' if detail else ''}", value >= target)


def at_most(measure: str, target: float, value: float, unit: str) -> None:
    show(measure, f"{target:g}{unit}", f"{figure(value)}{unit}", value <= target)


def no_worse(measure: str, cost: float, baseline: float, unit: str) -> None:
    """Judges the ratio as it is printed, to a hundredth."""
    ratio = round(cost / baseline, 2)
    measured = f"{ratio:.2f} x ({figure(cost)} against {figure(baseline)}{unit})"
    show(f"{measure}, against the baseline", "no worse", measured, ratio <= 1)
