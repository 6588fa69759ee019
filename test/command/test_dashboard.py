"""The Grafana dashboard's queries, in a real Prometheus that scrapes `oomwhy metrics` through node_exporter."""
from __future__ import annotations

import contextlib
import itertools
import json
import re
import shutil
import time
import urllib.error
import urllib.parse
from pathlib import Path

import pytest
from loopback import fetch, node_exporter, serving
from made_up import Accounting
from recorded import Recorded

DASHBOARD = json.loads((Path(__file__).parents[2] / "etc/oomwhy-dashboard.json").read_text())
STORED = (Path(__file__).parents[1] / "unit/fixtures/comments-1.txt").read_text().splitlines()


def test_panels_fit_and_name_the_data_source() -> None:
    panels, variables = DASHBOARD["panels"], {one["name"] for one in DASHBOARD["templating"]["list"]}
    assert len({panel["id"] for panel in panels}) == len(panels)
    cells = [cell for box in (panel["gridPos"] for panel in panels)
             for cell in itertools.product(range(box["x"], box["x"] + box["w"]), range(box["y"], box["y"] + box["h"]))]
    assert len(set(cells)) == len(cells) and max(x for x, _ in cells) == 23
    assert {one["datasource"]["uid"] for panel in panels for one in (panel, *panel["targets"])} == {"${datasource}"}
    assert set(re.findall(r"\$\{?([a-z]+)", json.dumps(panels))) == variables


def figures(prometheus: str, partition: str) -> dict[str, dict[str, float]]:
    """Each panel's last values by their legend, asked for as Grafana would."""
    found = {}
    for panel in DASHBOARD["panels"]:
        [target] = panel["targets"]
        now = time.time()
        question = urllib.parse.urlencode({"query": target["expr"].replace("$partition", partition),
                                           "start": now - 60, "end": now, "step": 10})
        answer = json.loads(fetch(prometheus, f"/api/v1/query{'_range' * target['range']}?{question}"))
        assert answer["status"] == "success" and "warnings" not in answer
        found[panel["title"]] = {
            re.sub(r"\{\{(\w+)\}\}", lambda label: series["metric"][label[1]], target["legendFormat"]):
            float(series["values"][-1][1] if target["range"] else series["value"][1])
            for series in answer["data"]["result"]}
    return found


def has_scraped(prometheus: str) -> bool:
    with contextlib.suppress(urllib.error.HTTPError):  # It listens before it is ready.
        return bool(json.loads(fetch(prometheus, "/api/v1/query?query=oomwhy_jobs"))["data"]["result"])
    return False


@pytest.mark.skipif(not shutil.which("prometheus") or not shutil.which("prometheus-node-exporter"),
                    reason="it needs Debian's prometheus and prometheus-node-exporter")
def test_every_query(slurm: Recorded) -> None:
    accounting = Accounting(slurm)
    accounting.add("ann", "align", 10, 15, days_ago=0.5)
    accounting.add("bob", "plot", 70, 10, days_ago=0.5, Partition="big")
    for node, mark in ("n2", "[oomwhy node-memory]"), ("n3", "mismatch"):
        accounting.add("ann", "align", 10, 15, days_ago=0.5, NodeList=node,
                       Comment=next(comment for comment in STORED if mark in comment))
    (slurm.files / "oomwhy.prom").write_text(slurm.text("metrics"))
    with node_exporter(slurm.files) as exporter:
        (slurm.files / "prometheus.yml").write_text(json.dumps({"scrape_configs": [
            {"job_name": "node", "scrape_interval": "1s", "static_configs": [{"targets": [exporter]}]}]}))
        with serving("prometheus", f"--config.file={slurm.files}/prometheus.yml",
                     f"--storage.tsdb.path={slurm.files}/data") as prometheus:
            deadline = time.monotonic() + 120
            while not has_scraped(prometheus):
                assert time.monotonic() < deadline
                time.sleep(0.5)
            everywhere, healthy = figures(prometheus, ".*"), figures(prometheus, "big")
            metric, label = re.findall(r"\w+", DASHBOARD["templating"]["list"][1]["query"])[1:]
            partitions = json.loads(fetch(prometheus, f"/api/v1/label/{label}/values?match[]={metric}"))["data"]
    assert partitions == ["big", "main"]
    assert 0 <= everywhere.pop("Age of the figures")["age"] < 600
    assert everywhere == {
        "Jobs short of memory": {"jobs": 3},
        "Core-hours lost": {"core-hours": 60},
        "Memory left unused": {"unused": 0.6},
        "Held memory with a true peak": {"measured": 0.9},
        "Jobs short of memory, by cause": {"job-limit": 2, "node-memory": 1},
        "Core-hours lost, by whose fault": {"request": 40, "site": 20},
        "Unused GB-hours, by partition": {"big": 600, "main": 0},
        "Unused GB-hours, of the top ten accounts": {"bob-lab": 600, "ann-lab": 0},
        "Nodes that ran out of memory": {"n2": 1},
        "Nodes with a limit that nothing explains": {"n3": 1}}
    assert (healthy["Jobs short of memory"], healthy["Core-hours lost"]) == ({"jobs": 0}, {"core-hours": 0})
