"""`oomwhy size`, `oomwhy waste`, `oomwhy metrics` and their filters."""
from __future__ import annotations

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from loopback import fetch, node_exporter
from recorded import Recorded

ROOT = Path(__file__).parents[2]
needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="it needs promtool, from Debian's prometheus")


def test_size_after_a_kill(slurm: Recorded) -> None:
    advised = slurm.json("{killed}")["jobs"][0]["record"]["try"]
    result = slurm.shell("oomwhy size {killed}")
    assert result.stdout == advised + "\n" and f"--mem={advised} (40M was too little" in result.stderr
    assert slurm.shell("oomwhy size {killed} --unit G").stdout == "1\n"
    guess = slurm.json("size {unrecorded}")
    assert guess["request"] == "87M" and "a guess" in guess["reasons"][0]


def test_size_is_for_a_node_unless_asked(slurm: Recorded) -> None:
    each = int(slurm.json("{rule}")["jobs"][0]["record"]["try"].rstrip("M"))
    assert slurm.json("size {rule} --unit M")["value"] == 2 * each
    assert slurm.json("size {rule} --per-cpu --unit M")["value"] == each


def test_size_of_a_rule(slurm: Recorded) -> None:
    size = slurm.json("size --rule align")  # One of the stored records is of this rule too.
    assert size["jobs"] == 2 and size["request"] == max(
        slurm.json("size {rule}")["request"], "150M", key=lambda request: int(request.rstrip("M")))


def test_size_goes_down_only_on_a_true_peak(slurm: Recorded) -> None:
    assert 120 < slurm.json("size --name roomy --unit M")["value"] < 200
    slurm.replace("scontrol", (slurm.tools / "scontrol").read_text().rstrip() + " | sed s/24.11/23.11/")
    assert slurm.json("size --name roomy")["request"] == "1G"


def test_max_rss_is_no_peak_on_a_kernel_that_may_lack_one(slurm: Recorded) -> None:
    slurm.replace("scontrol", (slurm.tools / "scontrol").read_text().rstrip()
                  + " | sed '2s/OS=Linux 6[^ ]*/OS=Linux 5.14.0-70.el9.x86_64/'")
    size = slurm.json("size --name roomy")
    assert size["request"] == "1G" and "--oomwhy-comment=always" in size["reasons"][0]


def test_size_prefers_a_true_peak(slurm: Recorded) -> None:
    assert slurm.json("size {cached}")["request"] == slurm.json("size {copied}")["request"] == "150M"
    assert slurm.json("size {kept}")["request"] == slurm.json("size --name copy")["request"] == "67M"
    line = f"oomwhy: step {slurm.ids['cached']}.batch on n1 peaked at 22 MiB [peak=22M by=kernel]\n"
    slurm.output_of("copied").write_text(line)
    slurm.output_of("cached").write_text("a long log\n" * 10000 + line)
    assert (slurm.json("size {cached}")["request"], slurm.json("size {copied}")["request"]) == ("67M", "150M")
    slurm.output_of("cached").unlink()
    os.mkfifo(slurm.output_of("cached"))
    assert slurm.json("size {cached}")["request"] == "150M"


def test_recipe_gives_the_option_that_the_job_used(slurm: Recorded) -> None:
    slurm.replace("sbatch", 'echo "$*"')
    [recipe] = [line for line in slurm.text("size --help").splitlines() if "sbatch" in line and "4242" in line]
    for job, option in ("each", "--mem-per-cpu=9[0-9]M "), ("healthy", "--mem=190M "), ("signalled", ""):
        assert re.fullmatch(option + "job.sh\n", slurm.shell(recipe.replace("4242", slurm.ids[job])).stdout)
    assert slurm.json("size {rule} --option")["option"] == "mem-per-cpu"


def test_waste(slurm: Recorded) -> None:
    waste = slurm.json("waste")
    rows = {row["name"]: row for row in waste["groups"]}
    unused = [row["unused_mib_seconds"] or 0 for row in waste["groups"]]
    assert unused == sorted(unused, reverse=True) and sum(unused) == waste["totals"]["unused_mib_seconds"]
    for name in "roomy", "copy":
        assert rows[name]["request"] == slurm.json(f"size --name {name}")["request"]
    assert (rows["roomy"]["peak_is"], rows["roomy"]["unused_is"]) == ("at most", "at least")
    assert 0.89 < rows["roomy"]["unused_mib_seconds"] / rows["roomy"]["held_mib_seconds"] < 0.91
    assert (rows["copy"]["largest_bytes"], rows["copy"]["peak_is"]) == (22 << 20, "exact")
    assert rows["cached"]["unused_mib_seconds"] is rows["cached"]["request"] is None
    assert rows["again.sh"]["runs"] == 2 and {"parts.sh (part 0)", "parts.sh (part 1)", "rule align"} <= set(rows)

    text = slurm.text("waste")
    assert "\x1b" not in text and "\na|b " in text and any(name.endswith("\x1b[2J\\") for name in rows)
    assert re.search(r"(?m)^cached .* \? +0  unknown: not measured$", text) and "--oomwhy-comment=always" in text
    assert f"and {len(rows) - 2} more" in slurm.text("waste --top 2").splitlines()[5]


def test_waste_adds_up_the_same_by_any_key(slurm: Recorded) -> None:
    totals = slurm.json("waste --all-users")["totals"]
    for key in "user", "account", "partition":
        grouped = slurm.json(f"waste --all-users --by {key}")
        assert grouped["totals"] == totals and sum(group["runs"] for group in grouped["groups"]) == totals["runs"]
    [lab] = slurm.json("waste --account ' lab,' --by ACCOUNT")["groups"]
    assert (lab["account"], lab["runs"], lab["worst"]["asked_bytes"]) == ("lab", 2, 2 << 30)
    assert slurm.text("waste --user other") == "no run has ended among the jobs of other in the last 7 days\n"
    metrics = slurm.json("metrics")["metrics"]
    for kind in "held", "unused":
        assert totals[f"{kind}_mib_seconds"] == sum(one["value"] for one in metrics if f"_{kind}_" in one["name"])


@pytest.mark.parametrize("arguments, status, reason", [
    ("waste --by node", 2, "name, user, account or partition"), ("waste --top 0", 2, "a whole number"),
    ("waste --user ''", 2, "--user needs a value"), ("waste --user a --all-users", 2, "do not go together"),
    ("list --until garbage", 4, "give --until"), ("list --until 2001-01-01", 4, "an earlier --since"),
    ("list --user nobody-at-all", 4, "Invalid user"), ("size 1 --option --unit M", 2, "do not go together"),
    ("metrics --timeout 0", 2, "1 to 86400")])
def test_bad_options(slurm: Recorded, arguments: str, status: int, reason: str) -> None:
    result = slurm.shell(f"oomwhy {arguments}")
    assert (result.returncode, result.stdout) == (status, "") and reason in result.stderr


def test_list_has_the_request_and_the_advice_but_no_healthy_record(slurm: Recorded) -> None:
    jobs = {job["id"]: job for job in slurm.json("list")["jobs"]}
    killed = jobs[slurm.ids["killed"]]
    assert (killed["asked_bytes"], killed["try"]) == (40 << 20, "--mem=" + killed["record"]["try"])
    day = time.strftime("%F", time.gmtime(killed["end"]))
    text = slurm.shell("TZ=UTC oomwhy list").stdout
    assert re.search(rf"(?m)^{killed['id']} .* {day} +40M +{killed['try']} +wrap$", text)
    assert slurm.ids["kept"] not in jobs


def test_list_reads_the_output_of_failed_jobs_only_if_asked(slurm: Recorded) -> None:
    slurm.output_of("healthy").write_text("MemoryError\n")
    slurm.output_of("signalled").unlink()
    usual, read = ({job["id"]: job["code"] for job in slurm.json(line)["jobs"]}
                   for line in ("list", "list --read-output"))
    assert read == {**usual, slurm.ids["refused"]: "alloc-failed", slurm.ids["array"] + "_5": "alloc-failed"}
    assert "not readable for 2 failed jobs" in slurm.text("list --read-output")


@pytest.mark.parametrize("arguments, status, reason", [
    ("{signalled}", 7, "is FAILED"), ("--rule nobody", 7, "no such job among"), ("{parts}", 2, "its own size"),
    ("", 2, "either a job's id"), ("1 --name x", 2, "either a job's id"), ("1 --unit T", 2, "K, M or G")])
def test_no_size(slurm: Recorded, arguments: str, status: int, reason: str) -> None:
    result = slurm.shell(f"oomwhy size {arguments}")
    assert (result.returncode, result.stdout) == (status, "") and reason in result.stderr


def test_metrics_agree_with_the_list(slurm: Recorded) -> None:
    text, totals = slurm.text("metrics"), slurm.json("list --all-users")["totals"]
    assert f"\noomwhy_jobs {totals['jobs']}\n" in text
    for fault in "request", "site", "unknown":
        assert sum(map(int, re.findall(rf'oomwhy_jobs_by_cause.*fault="{fault}".* (\d+)', text))) == totals[fault]
    assert re.search(r'oomwhy_lost_core_seconds\{cause="job-limit",fault="request",partition="main"\} [1-9]', text)
    # One stored record claims n17, where its job never ran.
    assert re.search(r'oomwhy_node_out_of_memory_runs\{node="n[12]"\} 1\n', text)
    assert re.search(r'oomwhy_limit_mismatch_runs\{node="n[12]"\} 1\n', text)


def test_metrics_name_a_limit_on_queries(slurm: Recorded) -> None:
    slurm.replace("sacct", "echo 'sacct: error: Too wide of a date range in query' >&2; exit 1")
    assert "MaxQueryTimeRange" in slurm.shell("oomwhy metrics").stderr


def test_a_failed_sacct_is_never_zero(slurm: Recorded) -> None:
    slurm.replace("sacct", (slurm.tools / "sacct").read_text().replace("exec ", "").rstrip() + "; exit 1")
    result = slurm.shell("oomwhy metrics")
    assert (result.returncode, result.stdout) == (4, "")


def test_metrics_end_a_slow_sacct(slurm: Recorded) -> None:
    slurm.replace("sacct", "echo $$ >pid; exec sleep 999")
    result = slurm.shell("oomwhy metrics --timeout 5")
    assert (result.returncode, result.stdout) == (4, "") and "did not finish in time: see --timeout" in result.stderr
    assert not Path("/proc", (slurm.files / "pid").read_text().strip()).exists()


@needs_promtool
def test_prometheus_takes_the_metrics_and_the_alerts(slurm: Recorded) -> None:
    subprocess.run(["promtool", "check", "metrics"], input=slurm.text("metrics"), text=True, check=True)
    subprocess.run(["promtool", "test", "rules", ROOT / "test/command/alerts_test.yml"], check=True)
    used = set(re.findall(r"oomwhy_\w+", (ROOT / "etc/oomwhy-alerts.yml").read_text()))
    assert used <= {metric["name"] for metric in slurm.json("metrics")["metrics"]}


@pytest.mark.skipif(not shutil.which("prometheus-node-exporter"), reason="it needs Debian's prometheus-node-exporter")
def test_node_exporter_serves_the_documented_file(slurm: Recorded) -> None:
    cron_line = re.findall(r"&& (flock .*oomwhy metrics .*)", (ROOT / "docs/admin/monitoring.md").read_text())[0]
    assert slurm.shell(cron_line).returncode == 0
    with node_exporter(slurm.files) as exporter:
        scraped = fetch(exporter, "/metrics").splitlines()
    written = [line for line in (slurm.files / "oomwhy.prom").read_text().splitlines() if "timestamp" not in line]
    ours, theirs = ({frozenset(re.split("[{,}]", line)) for line in lines} for lines in (written, scraped))
    assert "node_textfile_scrape_error 0" in scraped and ours <= theirs  # It puts the labels in another order.
