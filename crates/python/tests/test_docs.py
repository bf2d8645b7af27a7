"""The manual's Python examples run."""

import re
from pathlib import Path

import pytest

EXAMPLES = {
    f"{page.stem}-{index}": example
    for page in sorted((Path(__file__).parents[3] / "docs").glob("*.md"))
    for index, example in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLES[name], {"__name__": "example"})
