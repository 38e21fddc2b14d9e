import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text()


@pytest.mark.parametrize(
    "snippet", re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL), ids=["scoring", "culling"]
)
def test_the_pages_snippet_runs_and_prints_a_result(snippet, address, capsys):
    program, servers = re.subn(r"127\.0\.0\.1:50051", address, snippet)
    assert servers == 1
    exec(program, {})
    printed = capsys.readouterr().out
    assert re.search(r"\[ *-?\d", printed) and "nan" not in printed
