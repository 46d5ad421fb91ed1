"""Run the README's example, and write what it prints and draws. `make readme` calls this."""

import contextlib
import io
import re
from pathlib import Path

import matplotlib.pyplot as plt

readme = Path("README.md")
text = readme.read_text(encoding="utf-8")
example = re.search(r"```python\n(.*?)```\s*```text\n(.*?)```", text, re.DOTALL)

plt.switch_backend("agg")
with contextlib.redirect_stdout(io.StringIO()) as printed:
    exec(example[1], {})
plt.savefig("docs/readme.png", dpi=110, metadata={"Description": printed.getvalue()})
start, end = example.span(2)
readme.write_text(text[:start] + printed.getvalue() + text[end:], encoding="utf-8")
