"""`oomwhy size` and `oomwhy metrics`."""
from __future__ import annotations

import re
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from recorded import Recorded

ROOT = Path(__file__).parents[2]
needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="it needs promtool, from Debian's prometheus")


def test_size_after_a_kill(slurm: Recorded) -> None:
    advised = slurm.json("{killed}")["jobs"][0]["record"]["try"]
    result = slurm.shell("oomwhy size {killed}")
    assert result.stdout == advised + "\n" and f"advises --mem={advised}" in result.stderr
    assert slurm.shell("oomwhy size {killed} --unit G").stdout == "1\n"
    guess = slurm.json("size {unrecorded}")
    assert guess["request"] == "80M" and "a guess" in guess["reasons"][0]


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


@pytest.mark.parametrize("arguments, status, reason", [
    ("{signalled}", 7, "is FAILED"), ("--name nobody", 7, "no such job since"), ("{parts}", 2, "its own size"),
    ("", 2, "either a JOBID"), ("1 --name x", 2, "either a JOBID"), ("1 --unit T", 2, "K, M or G")])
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


def test_a_failed_sacct_is_never_zero(slurm: Recorded) -> None:
    slurm.replace("sacct", (slurm.tools / "sacct").read_text().replace("exec ", "").rstrip() + "; exit 1")
    result = slurm.shell("oomwhy metrics")
    assert (result.returncode, result.stdout) == (4, "")


@needs_promtool
def test_prometheus_takes_the_metrics_and_the_alerts(slurm: Recorded) -> None:
    subprocess.run(["promtool", "check", "metrics"], input=slurm.text("metrics"), text=True, check=True)
    subprocess.run(["promtool", "test", "rules", ROOT / "test/command/alerts_test.yml"], check=True)
    used = set(re.findall(r"oomwhy_\w+", (ROOT / "etc/oomwhy-alerts.yml").read_text()))
    assert used <= {metric["name"] for metric in slurm.json("metrics")["metrics"]}


@pytest.mark.skipif(not shutil.which("prometheus-node-exporter"), reason="it needs Debian's prometheus-node-exporter")
def test_node_exporter_serves_the_documented_file(slurm: Recorded) -> None:
    cron_line = re.findall(r"&& (oomwhy metrics .*)", (ROOT / "docs/monitoring.md").read_text())[0]
    assert slurm.shell(cron_line).returncode == 0
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    exporter = subprocess.Popen(["prometheus-node-exporter", "--collector.disable-defaults", "--collector.textfile",
                                 f"--collector.textfile.directory={slurm.files}",
                                 f"--web.listen-address=127.0.0.1:{port}"])
    try:
        while exporter.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        assert exporter.poll() is None
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        scraped = direct.open(f"http://127.0.0.1:{port}/metrics", timeout=60).read().decode().splitlines()
    finally:
        exporter.terminate()
        exporter.wait()
    written = [line for line in (slurm.files / "oomwhy.prom").read_text().splitlines() if "timestamp" not in line]
    assert "node_textfile_scrape_error 0" in scraped and set(written) <= set(scraped)
