"""The report for management: shares, what was lost, the period before, and CSV."""
from __future__ import annotations

import csv
import io
import time

import pytest
from made_up import DAY, Accounting, kill_record
from recorded import Recorded, check_snapshot


def rows_of(slurm: Recorded, arguments: str) -> list[dict[str, str]]:
    headings, *rows = csv.reader(io.StringIO(slurm.text(f"{arguments} --csv")), strict=True)
    assert all(len(row) == len(headings) for row in rows) and len(set(headings)) == len(headings)
    return [dict(zip(headings, row)) for row in rows]


@pytest.fixture
def two_weeks(slurm: Recorded) -> Accounting:
    accounting = Accounting(slurm)
    accounting.add("ann", "align", 100, 10, days_ago=20)  # In neither week.
    accounting.add("ann", "align", 100, 10, days_ago=9)
    accounting.add("bob", "fit", 10, 15, days_ago=8)
    accounting.add("cy", "gone", 20, 10, days_ago=8)
    accounting.add("ann", "align", 40, 10, days_ago=6.9)  # It began in the week before.
    for _ in range(3):
        accounting.add("bob", "fit", 10, 15)
    accounting.add("bob", "plot", 30, 15)
    return accounting


def test_shares_losses_and_change(slurm: Recorded, two_weeks: Accounting) -> None:
    waste = slurm.json("waste --all-users --by user")
    gb_hour, totals = 1024 * 3600, waste["totals"]
    assert totals == {
        "runs": 5, "unmeasured_runs": 0, "held_mib_seconds": 1000 * gb_hour, "unused_mib_seconds": 450 * gb_hour,
        "unused_percent": 45, "unused_is": "exact", "lost_runs": 3, "lost_mib_seconds": 300 * gb_hour,
        "lost_core_seconds": 60 * 3600, "sized_runs": 0, "saved_by_sizing_mib_seconds": 0, "before": {
            "runs": 3, "unmeasured_runs": 0, "held_mib_seconds": 1300 * gb_hour, "unused_mib_seconds": 1000 * gb_hour,
            "unused_percent": 76, "unused_is": "exact", "lost_runs": 1, "lost_mib_seconds": 100 * gb_hour,
            "lost_core_seconds": 20 * 3600, "sized_runs": 0, "saved_by_sizing_mib_seconds": 0}}
    assert [(row["user"], row["unused_percent"], row["before"]["unused_percent"]) for row in waste["groups"]] == [
        ("ann", 75, 90), ("bob", 25, 0)]
    lost = [one["value"] for one in slurm.json("metrics --since now-7days")["metrics"] if "_lost_" in one["name"]]
    assert lost == [totals["lost_core_seconds"]]
    check_snapshot("report", "".join(f"$ oomwhy {line}\n{slurm.text(line)}\n" for line in (
        "waste --all-users", "waste --all-users --by account", "waste --all-users --by account --csv")))


@pytest.mark.parametrize("since, until, start, end", [
    ("2025-03-01", "2025-03-11", "2025-02-19 00:00:00", "2025-03-01 00:00:00"),
    ("2025-03-01T12:00", "2025-03-01T18:00:30", "2025-03-01 05:59:30", "2025-03-01 12:00:00")])
def test_the_period_before_a_date(slurm: Recorded, two_weeks: Accounting, since, until, start, end) -> None:
    slurm.replace("sacct", "")
    slurm.environment["TZ"] = "UTC-2"
    period = slurm.json(f"waste -a --since {since} --until {until}")["period_before"]
    assert [time.strftime("%F %T", time.gmtime(period[key] + 7200)) for key in ("start", "end")] == [start, end]


@pytest.mark.parametrize("since, seconds", [("now-2weeks", 14 * DAY), ("NOW-1Day", DAY), ("now-90", 90),
                                            ("now-3hours", 10800), ("12/31/20", None), ("1971-01-01", None)])
def test_the_period_before_now(slurm: Recorded, two_weeks: Accounting, since: str, seconds: int | None) -> None:
    slurm.replace("sacct", "")
    period = slurm.json(f"waste -a --since {since}")["period_before"]
    assert (period and period["end"] - period["start"]) == seconds


def test_a_period_that_cannot_be_read_is_never_zero(slurm: Recorded, two_weeks: Accounting) -> None:
    slurm.replace("sacct", 'case $* in *endtime=now*) ;; *) echo "it is down" >&2; exit 1; esac\n'
                  + (slurm.tools / "sacct").read_text())
    result = slurm.shell("oomwhy waste --all-users --by user --csv")
    assert result.returncode == 0 and "the period before is left out, because sacct failed: it is down" in result.stderr
    ann = next(csv.DictReader(io.StringIO(result.stdout)))
    assert (ann["runs"], ann["before_runs"], ann["unused_gb_hours_change"], ann["worst_name"]) == ("1", "", "", "align")


@pytest.mark.parametrize("need, record, saved", [
    (2, "[oomwhy ok] x; node=n1 step=batch peak=2G peak_by=kernel job=100", "600.000"),
    (5, kill_record(100, 4, 6), "-40.000")])
def test_csv_has_what_automatic_sizes_saved(slurm: Recorded, need: int, record: str, saved: str) -> None:
    Accounting(slurm).add("ann", "align", 4, need, Comment=f"{record} requested=64G layout=1c1n")
    [row] = rows_of(slurm, "waste --all-users")
    assert (row["sized_runs"], row["saved_by_sizing_gb_hours"]) == ("1", saved)


def test_csv_has_the_figures_of_json(slurm: Recorded) -> None:
    rows, groups = rows_of(slurm, "waste"), slurm.json("waste")["groups"]
    assert [(row["runs"], row["lost_runs"], row["request_bytes"], row["unused_gb_hours"] == "") for row in rows] == [
        (str(one["runs"]), str(one["lost_runs"]), str(one["request_bytes"] or ""), one["unused_mib_seconds"] is None)
        for one in groups]
    assert [(row["id"], row["cause"], row["fault"], int(row["asked_bytes"])) for row in rows_of(slurm, "list")] == [
        (job["id"], job["code"] or "", job["fault"], job["asked_bytes"]) for job in slurm.json("list")["jobs"]]
    assert rows_of(slurm, "list --by cause") == [
        {key: "" if value is None else str(value) for key, value in one.items()}
        for one in slurm.json("list --by cause")["groups"]]
    assert rows_of(slurm, "list {quiet_array}") == []


@pytest.mark.parametrize("name, cell", [("=1+1", "'=1+1"), ('a,"b', 'a,"b'), ("-x", "'-x"), (" @SUM(1)", "' @SUM(1)"),
                                        ("\t+1", "' +1"), ("a\r\n=1", "a  =1"), ("größe", "größe")])
def test_a_name_stays_text(slurm: Recorded, name: str, cell: str) -> None:
    Accounting(slurm).add("demo", name, 10, 15, Account=name)
    for arguments, column in [("list", "name"), ("list --by account", "account"), ("waste -a", "name"),
                              ("waste -a --by account", "account"), ("waste -a --by user", "worst_name")]:
        assert [row[column] for row in rows_of(slurm, arguments)] == [cell]


@pytest.mark.parametrize("arguments, status", [("list --csv --json", 2), ("list 1 --csv --indices", 2),
                                               ("waste --csv --json", 2), ("list --csv --since garbage", 4)])
def test_no_csv_after_an_error(slurm: Recorded, arguments: str, status: int) -> None:
    result = slurm.shell(f"oomwhy {arguments}")
    assert (result.returncode, result.stdout) == (status, "") and result.stderr
