import hashlib
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1]))
pytest.register_assert_rewrite("jobs", "retries", "sizes")

from harness import conda, host, platforms  # noqa: E402
from harness.cluster import Cluster  # noqa: E402
from harness.results import add_result, read_results  # noqa: E402
from jobs import NO_WATCHER, Site, oom_summary, victims_in  # noqa: E402


def pytest_addoption(parser):
    platforms.add_options(parser.addoption)
    parser.addoption("--without-libcgroup", action="store_true", help="test the build that reads cgroups directly")
    parser.addoption("--applications", action="store_true", help="use the image with real programs, and test them")
    parser.addoption("--source", type=Path, default=host.SOURCE,
                     help="install this checkout instead, to reproduce a fault of an earlier release")
    parser.addoption("--share", type=Path, help="leave each test to the first run that marks it in this directory")
    parser.addoption("--resume", type=Path, help="keep results in this file, and leave out the tests that have passed")


class Recorder:
    def __init__(self, path):
        self.path, self.reports = path, []

    def pytest_runtest_logreport(self, report):
        self.reports.append(report)
        if report.when == "teardown":  # Which has checks of its own.
            outcomes = {one.outcome for one in self.reports}
            outcome = next(worst for worst in ("failed", "skipped", "passed") if worst in outcomes)
            add_result(self.path, report.nodeid, outcome)
            self.reports.clear()


def pytest_configure(config):
    if config.getoption("resume"):
        config.pluginmanager.register(Recorder(config.getoption("resume")))


def pytest_runtest_logreport(report):
    if report.failed:  # A run is long: say why at once.
        print(f"\n{report.longreprtext}", file=sys.__stdout__, flush=True)


def marked(item, name):
    marker = item.get_closest_marker(name)
    return (marker.args, marker.kwargs) if marker else ((), {})


def configuration_of(item):
    return str(sorted((key, value) for key, value in marked(item, "config")[1].items() if value != {}))[1:-1]


def pytest_collection_modifyitems(config, items):
    platform = platforms.chosen(config.option)
    for item in items:
        if item.get_closest_marker("core"):
            item.add_marker(pytest.mark.release)
        if item.get_closest_marker("applications") and not config.getoption("applications"):
            item.add_marker(pytest.mark.skip(reason="it needs the image with real programs: --applications"))
        if item.get_closest_marker("large") and platform.name != platforms.DEFAULT:
            item.add_marker(pytest.mark.skip(reason=f"it runs on {platforms.DEFAULT}, and a smaller case runs here"))
        if (platform.has_el8_toolchain or item.get_closest_marker("conda")) and not conda.is_available():
            item.add_marker(pytest.mark.skip(reason=conda.NEEDED))
        for only in item.iter_markers("only"):
            if not only.args[0](platform):
                item.add_marker(pytest.mark.skip(reason=only.args[1]))
    # Booting and restarting Slurm are slow, so tests that need the same are kept together.
    items.sort(key=lambda item: (marked(item, "boot")[0], configuration_of(item)))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session):
    """After -m and -k have chosen."""
    if results := session.config.getoption("resume"):
        done = read_results(results)
        session.items[:] = [item for item in session.items if done.get(item.nodeid, "failed") == "failed"]


def claim(item, shared):
    try:
        (shared / hashlib.sha256(item.nodeid.encode()).hexdigest()).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def pytest_runtestloop(session):
    if not (shared := session.config.getoption("share")) or session.testsfailed:
        return None
    ours = (item for item in session.items if claim(item, shared))
    item = next(ours, None)
    while item:
        following = next(ours, None)  # pytest keeps the fixtures that this needs.
        session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        item = following
    return True


@pytest.fixture(scope="session")
def cluster(pytestconfig):
    cluster = Cluster(platforms.chosen(pytestconfig.option),
                      libcgroup=not pytestconfig.getoption("without_libcgroup"),
                      applications=pytestconfig.getoption("applications"), source=pytestconfig.getoption("source"))
    with cluster.running():
        yield cluster


@pytest.fixture
def site(cluster, request):
    """A cluster with no jobs, empty homes and an empty kernel log. Afterwards, checks that the plugin did no harm."""
    boot = marked(request.node, "boot")[0]
    if boot:
        cluster.guest.stop()
        cluster.up(*boot)
    config = marked(request.node, "config")[1]
    if config.get("slurm", {}) is not None:  # With None, the test configures Slurm itself.
        cluster.configure(**config)
    cluster.set_plugstack()
    # The caches may know other limits.
    site = Site(cluster, "rm -rf /run/oomwhy /home/*/{*,.cache}; dmesg -SC; mkfifo -m 666 ~demo/gate")
    yield site
    try:
        drained = site.root("rm -f /dev/shm/x*; while [ -n \"$(squeue -h)\" ]; do scancel -p main; sleep .3; done; "
                            "sinfo -h -t drain,down -o '%N: %E'", timeout=60)
        if drained:  # Or each test after this one would fail too.
            site.afterwards("scontrol update NodeName=$(sinfo -h -t drain,down -o %N) State=RESUME")
        # One may look once more at a job that it requeued.
        assert site.comes_true(NO_WATCHER, 100), \
            site.root("ps -eo pid,etime,stat,wchan,args | grep '[o]omwhy-'; pkill -KILL '^oomwhy-'")
        kernel_log = site.kernel_log
        assert drained.strip() == ""
        assert set(victims_in(kernel_log)) <= set(marked(request.node, "victims")[0] or ["hog"]), \
            oom_summary(kernel_log)
        assert "segfault" not in kernel_log and "general protection" not in kernel_log
    finally:
        for command in reversed(site.cleanups):
            site.guest.run(command)
        if boot:
            cluster.guest.stop()
