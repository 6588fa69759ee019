"""The page of `oomwhy profile --html`, in Chromium."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

webdriver = pytest.importorskip("selenium.webdriver", reason="it needs `scripts/install-tools browser`")
service = pytest.importorskip("selenium.webdriver.chrome.service")

STORED = Path(__file__).parents[1] / "unit/fixtures/profile-1"
MARKUP = "<img src=x onerror=alert(1)>&amp;</text></svg>'"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "window-size=1100,900",
                 f"user-data-dir={tmp_path_factory.mktemp('chromium')}", *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"profile.managed_default_content_settings.javascript": 2})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=service.Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


def open_page(browser, slurm, profile=STORED, media="screen", scheme="light"):
    page = slurm.files / "page.html"
    assert slurm.text(f"profile {profile} --html {page}") == ""
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                            {"media": media, "features": [{"name": "prefers-color-scheme", "value": scheme}]})
    browser.get_log("performance")
    browser.get(page.as_uri())
    return page


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def luminance(colour):
    parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    return sum(weight * ((part + 0.055) / 1.055) ** 2.4 for weight, part in zip((0.2126, 0.7152, 0.0722), parts))


def test_it_reads_with_scripts_off_and_fetches_nothing(browser, slurm):
    page = open_page(browser, slurm)
    profile = slurm.json(f"profile {STORED}")
    assert len(find(browser, "figure svg")) == len(profile["nodes"]) == 2
    assert [row.text for row in find(browser, "tbody td:first-child")] == [one["name"] for one in profile["stages"]]
    largest = max(profile["stages"], key=lambda stage: stage["peak_bytes"])
    assert find(browser, ".answer b")[0].text == find(browser, ".highest td")[0].text == largest["name"]
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = {event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"
             and event["params"]["documentURL"] == page.as_uri()}
    assert asked - {"data:,"} == {page.as_uri()} and browser.get_log("browser") == [] and not find(browser, "script")


def test_pointing_at_a_chart_shows_its_figures(browser, slurm):
    open_page(browser, slurm)
    assert not any(tip.is_displayed() for tip in find(browser, ".tip")[:5])
    webdriver.ActionChains(browser).move_to_element(find(browser, ".dot")[0]).perform()
    [tip] = find(browser, ".zone:hover + .tip")
    peak = re.search(r"Peak (\S+ \S+)", find(browser, ".answer")[0].text)[1]
    assert tip.is_displayed() and tip.text.startswith(f"{peak} at 0:") and "samtools sort" in tip.text


@pytest.mark.parametrize("media, scheme, is_dark", [("screen", "light", False), ("screen", "dark", True),
                                                    ("print", "dark", False)])
def test_it_is_legible_in_light_and_dark_and_in_print(browser, slurm, media, scheme, is_dark):
    open_page(browser, slurm, media=media, scheme=scheme)
    paper = luminance(find(browser, "body")[0].value_of_css_property("background-color"))
    assert (paper < 0.5) == is_dark
    for selector, part, least in (("h1", "color", 7), ("footer", "color", 4.5), ("text.tick", "fill", 4.5),
                                  ("text.alarm", "fill", 4.5), (".area", "fill", 3)):
        ink = luminance(find(browser, selector)[0].value_of_css_property(part))
        assert (max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) >= least, selector


def test_names_and_marks_stay_text(browser, slurm):
    lines = [{"oomwhy_profile": 1, "job": 1, "name": MARKUP, "node": MARKUP}, {"t": 1, "mark": MARKUP[:30]},
             *({"t": time, "used": 9 << 20, "programs": [{"name": MARKUP, "used": 8 << 20}]} for time in (1, 9000)),
             {"t": 9000, "kill": "job-limit", "victim": MARKUP}]
    (slurm.files / "n1.run0.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    open_page(browser, slurm, "n1.run0.jsonl")
    assert not find(browser, "img") and MARKUP in browser.title
    for selector in "h1", "figcaption", ".legend", ".remark", "tbody", "text.alarm":
        assert MARKUP in find(browser, selector)[0].text
    assert find(browser, "text.stage")[0].text == MARKUP[:30]


def test_a_wide_job_has_charts_of_its_fullest_nodes(browser, slurm):
    for node in range(1, 301):
        lines = [{"oomwhy_profile": 1, "job": 1, "node": f"n{node}"}, *({"t": t, "used": node << 20} for t in (1, 900))]
        (slurm.files / f"n{node}.run0.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    open_page(browser, slurm, ".")
    assert [one.text.split()[0] for one in find(browser, "figcaption")] == [f"n{n}" for n in range(300, 284, -1)]
    assert "The other 284 nodes had lower peaks, down to 1 MiB" in find(browser, ".remark")[-1].text
