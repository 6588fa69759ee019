"""The example line, the manual and the installed docs keep up with the plugin."""
from __future__ import annotations

import json
import re
import subprocess
from pathlib import Path

from recorded import BUILD, Recorded

ROOT = Path(__file__).parents[2]


def doctors_findings(slurm: Recorded, arguments: str) -> dict[str, dict[str, str]]:
    (slurm.files / "slurm.conf").touch()
    line = (BUILD / "plugstack.conf.example").read_text().rstrip()
    (slurm.files / "plugstack.conf").write_text(f"{line} {arguments}\n")
    report = json.loads(slurm.shell("SLURM_CONF=$PWD/slurm.conf oomwhy doctor --json").stdout)
    return {finding["check"]: finding for finding in report["findings"]}


def test_doctor_weighs_comment_always(slurm: Recorded) -> None:
    shipped, always = (doctors_findings(slurm, arguments)["peaks"] for arguments in ("", "comment=always"))
    assert shipped["status"] == always["status"] == "ok" and "comment=always" not in always["text"]
    assert re.search("comment=always would give .* true peaks, and cost .* slurmctld", shipped["text"])


def test_the_shipped_file_lists_every_argument(slurm: Recorded) -> None:
    known = re.findall(r"(\w+)=", doctors_findings(slurm, "colour=red")["arguments"]["text"])
    listed = dict(re.findall(r"(\w+)=(\S+)", (BUILD / "plugstack.conf.example").read_text()))
    assert len(known) >= 9 and set(listed) == set(known)
    assert "always" in listed["comment"].split("|")


def test_the_manual_names_the_options_of_sbatch() -> None:
    options = re.findall(r'\{"(oomwhy[a-z-]*)", "(OOMWHY_\w+)"', (ROOT / "lib/settings/settings.cpp").read_text())
    manual = re.sub(r"\\f.|\\", "", (ROOT / "packaging/man/oomwhy.1").read_text())
    assert len(options) >= 5
    assert [option for option, variable in options if not re.search(rf"(?m)^--{option}\[?=.*{variable}", manual)] == []


def test_installed_pages_find_what_they_link_to(tmp_path: Path) -> None:
    for part in ".", "cli", "packaging":  # The plugin may not have been built.
        subprocess.run(["env", f"DESTDIR={tmp_path}", "cmake", "-DCMAKE_INSTALL_LOCAL_ONLY=ON", "-P",
                        BUILD / part / "cmake_install.cmake"], check=True)
    [docs] = tmp_path.rglob("share/doc/oomwhy")
    linked = {page.parent / target for page in docs.rglob("*.md")
              for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())}
    assert sum("/examples/" in str(path) for path in linked) >= 6
    # The header is installed as a header, and the others are for those who have the source.
    assert {path.name for path in linked if not path.exists()} <= {"oomwhy.h", "CONTRIBUTING.md", "fixtures"}
    prefix = docs.parents[2]
    assert all((prefix / name).exists() for name in (
        "bin/oomwhy-mail", "share/man/man8/oomwhy-mail.8", "share/oomwhy/oomwhy-dashboard.json"))
