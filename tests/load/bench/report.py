"""Prints the results as Markdown tables, and draws the comparison."""

import sys
from html import escape

_BAR, _LABELS, _PANEL = 26, 150, 330


class Report:
    def __init__(self):
        self._rows = []
        self._panels = {}

    def add(self, measure, figure, target, met):
        self._rows.append(f"| {measure} | {figure} | {target} | {'yes' if met else '**no**'} |")
        print(self._rows[-1], file=sys.stderr)

    def compare(self, cpu, median, p99, client_cpu):
        self._panels = {"CPU per delivery, µs": cpu, "To the last socket, median ms": median, "p99 ms": p99}
        self._panels["The load client's CPU, µs"] = client_cpu

    def tables(self):
        lines = ["| Measure | Result | Target | Met |", "|---|---|---|---|", *self._rows]
        if self._panels:
            lines += ["", f"| System | {' | '.join(self._panels)} |", "|---|---|---|---|"]
            for name in next(iter(self._panels.values())):
                lines.append(
                    f"| {name} | {' | '.join(f'{panel[name]:.1f}' for panel in self._panels.values())} |"
                )
        return "\n".join(lines)

    def plot(self):
        panels = list(self._panels.items())[:2]
        names = sorted(panels[0][1], key=panels[0][1].get)
        width, height = _LABELS + 2 * _PANEL, _BAR * (len(names) + 2)
        parts = [f'<rect width="{width}" height="{height}" fill="#fff"/>']
        for row, name in enumerate(names, 2):
            parts.append(
                f'<text x="{_LABELS - 10}" y="{row * _BAR - 4}" text-anchor="end">{escape(name)}</text>'
            )
        for column, (title, values) in enumerate(panels):
            left = _LABELS + column * _PANEL
            parts.append(f'<text x="{left}" y="{_BAR - 6}" font-weight="bold">{title}</text>')
            for row, name in enumerate(names, 2):
                length = round(values[name] / max(values.values()) * (_PANEL - 70))
                colour = "#d9822b" if name.startswith("Matinee") else "#9aa3ad"
                parts.append(
                    f'<rect x="{left}" y="{row * _BAR - 18}" width="{length}" height="18" fill="{colour}"/>'
                )
                parts.append(f'<text x="{left + length + 6}" y="{row * _BAR - 4}">{values[name]:.1f}</text>')
        opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        return "\n".join([f'{opening} font-family="sans-serif" font-size="13">', *parts, "</svg>\n"])
