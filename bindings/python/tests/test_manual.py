"""Each Python sample of the manual runs as a script. One marked `no_run` is only compiled."""

import re
import subprocess
import sys

import pytest
from support import ENVIRONMENT, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *sorted((ROOT / "skills").rglob("*.md"))]
SAMPLES = [
    pytest.param(code, bool(no_run), id=f"{page.relative_to(ROOT)}-{number}")
    for page in PAGES
    for number, (no_run, code) in enumerate(
        re.findall(r"^```python( no_run)?\n(.*?)^```", page.read_text(), re.M | re.S)
    )
]


@pytest.mark.parametrize(("code", "no_run"), SAMPLES)
def test_a_sample_runs(code, no_run, tmp_path):
    assert compile(code, "sample", "exec")
    if not no_run:
        environment = ENVIRONMENT | {"HAK_HOME": str(tmp_path)}
        ran = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stderr
