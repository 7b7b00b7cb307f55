"""Draws docs/install.svg from the table in docs/benchmarks.md.

./dev bench plot
"""

import re

from support import ROOT, write

TOOLS = {"rocstrap": "#d1242f", "uv": "#6e8faa", "pip": "#8c959f"}
LEFT, WIDTH, BAR = 250, 450, 18

table = (ROOT / "docs/benchmarks.md").read_text()
rows = re.findall(r"^\| Cold, ([^|(]+)[^|]*\| ([\d.]+) s \| ([\d.]+) s \|[^|]*\| ([\d.]+) s \|", table, re.M)
scale, y, parts = WIDTH / max(float(seconds) for row in rows for seconds in row[1:]), 40, []
for case, *times in rows:
    parts.append(f'<text x="10" y="{y + 13}" font-weight="bold">{case.strip()}</text>')
    for (tool, colour), seconds in zip(TOOLS.items(), times, strict=True):
        length = float(seconds) * scale
        parts.append(f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{tool}</text>')
        parts.append(f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="{BAR - 3}" fill="{colour}"/>')
        parts.append(f'<text x="{LEFT + length + 6:.1f}" y="{y + 13}">{seconds} s</text>')
        y += BAR
    y += BAR
head = f'<svg xmlns="http://www.w3.org/2000/svg" width="770" height="{y}" font-family="sans-serif" font-size="13">'
title = '<rect width="100%" height="100%" fill="white"/><text x="10" y="22">A cold install; shorter is better</text>'
write(ROOT, {"docs/install.svg": "\n".join([head, title, *parts, "</svg>\n"])})
