from pathlib import Path

import pytest

pytest.register_assert_rewrite("recorded")

from recorded import COMMAND, Recorded  # noqa: E402


@pytest.fixture
def slurm(tmp_path: Path) -> Recorded:
    if not COMMAND.exists():
        pytest.exit(f"there is no {COMMAND}: set OOMWHY_BUILD to a CMake build directory")
    return Recorded(tmp_path)
