"""Draws the README's picture from a real run of the demo. Run: python docs/picture.py"""

import os
import re
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

WIDTH = 132
SHOWN = ("Solo and debate", "Plan P1 for", "Fixed:")

screen = subprocess.run(
    [sys.executable, "-m", "crosscheck", "demo", "--yes"],
    env=os.environ | {"COLUMNS": str(WIDTH), "FORCE_COLOR": "1", "TTY_INTERACTIVE": "0", "TERM": "xterm"},
    capture_output=True,
    text=True,
    check=True,
).stdout
panels = re.findall(r"╭.*?╯", screen, re.DOTALL)
with Path(os.devnull).open("w") as nowhere:
    console = Console(record=True, width=WIDTH, file=nowhere)
    for panel in panels:
        if any(title in panel.splitlines()[0] for title in SHOWN):
            console.print(Text.from_ansi(panel), no_wrap=True)
picture = console.export_svg(title="make demo (three of its panels; the model's replies are scripted)", theme=MONOKAI)
Path(__file__).with_name("demo.svg").write_text(re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL))
