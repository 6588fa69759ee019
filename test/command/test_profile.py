"""`oomwhy profile`, on what a real pipeline wrote. OOMWHY_UPDATE_SNAPSHOTS=1 writes the snapshot anew."""
import csv
import io
import shutil
from pathlib import Path

from recorded import check_snapshot

STORED = Path(__file__).parents[1] / "unit/fixtures/profile-1"


def test_whole_outputs(slurm):
    shutil.copytree(STORED, slurm.files / "kept")
    whole = (STORED / "n1.run0.jsonl").read_text()
    (slurm.files / "cut.jsonl").write_text(whole[:whole.index("\n", len(whole) // 2) + 9])
    (slurm.files / "later.jsonl").write_text(whole.replace('"oomwhy_profile":1', '"oomwhy_profile":2'))
    (slurm.files / "empty.jsonl").touch()
    lines = ["LANG=C.UTF-8 oomwhy profile kept", "oomwhy profile kept --node n2", "oomwhy profile cut.jsonl",
             "oomwhy profile later.jsonl | head -n 1", "oomwhy profile empty.jsonl", "oomwhy profile kept --run 2",
             "oomwhy profile missing", "oomwhy profile kept --html no/page.html", "oomwhy profile kept --csv --json",
             "oomwhy profile kept --csv | head -n 3", "oomwhy profile {stored2}", "oomwhy profile {array}"]
    printed = ""
    for line in lines:
        result = slurm.shell(line)
        printed += f"$ {line.format(**slurm.ids)}\n{result.stderr}{result.stdout}[{result.returncode}]\n\n"
    check_snapshot("profiles", printed)


def test_json_and_csv_agree(slurm):
    profile = slurm.json(f"profile {STORED}")
    rows = list(csv.DictReader(io.StringIO(slurm.text(f"profile {STORED} --csv"))))
    assert len(rows) == sum(len(node["samples"]) for node in profile["nodes"])
    for stage in profile["stages"]:
        own = [int(row["used_bytes"]) for row in rows if (row["node"], row["stage"]) == (stage["node"], stage["name"])]
        assert max(own) == stage["peak_bytes"]


def test_a_job_is_found_by_its_working_directory_or_by_the_variable(slurm):
    job = slurm.ids["healthy"]
    for directory, setting in (".", ""), (".oomwhy", ""), ("kept", "OOMWHY_PROFILE=kept"):
        shutil.copytree(STORED, slurm.files / directory / f"oomwhy-{job}")
        assert "samtools sort" in slurm.shell(f"cd /; {setting} oomwhy profile {job}").stdout
        shutil.rmtree(slurm.files / directory / f"oomwhy-{job}")
