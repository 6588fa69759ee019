"""Namespaces, the step manager, --mem-update, and an sbatch that is older than the controller."""
import uuid

import pytest
from harness import host, image
from jobs import GATE, Job, wait_for
from retries import RETRY, SOON, states

pytestmark = pytest.mark.release
STEP_MANAGER = {**SOON, "SlurmctldParameters": "enable_stepmgr", "PrologFlags": "Contain"}


def since(release):
    return pytest.mark.only(lambda platform: platform.slurm >= release, f"it came with {release}")


def configure_namespaces(site, flags):
    """With no flags, slurmstepd is only in the job's mount namespace, as 24.11 can have it."""
    if site.platform.slurm < "25.11":
        site.guest.write("/etc/slurm/job_container.conf", "".join(
            f"NodeName=n{n} AutoBasePath=true BasePath=/var/tmp/jobs-n{n} EntireStepInNS=true\n" for n in (1, 2)))
        return site.cluster.configure({"JobContainerType": "job_container/tmpfs", "PrologFlags": "Contain,Alloc"})
    site.guest.write("/etc/slurm/namespace.yaml", "defaults:\n  auto_base_path: true\n  base_path: /var/tmp/jobs-%n\n"
                     f"  clone_ns_flags: [{', '.join(['CLONE_NEWNS', *flags])}]\n")
    # The last setting differs with the flags, so that Slurm is restarted for them.
    site.cluster.configure({"NamespaceType": "namespace/linux", "PrologFlags": "Contain",
                            "MaxJobCount": 900 + len("".join(flags))})


def shared_mib(site):
    return int(site.root("awk '/^Shmem:/ {print $2}' /proc/meminfo")) >> 10


@since("24.11")
@pytest.mark.config(slurm=None)
@pytest.mark.victims("hog")
@pytest.mark.parametrize("flags", [[], pytest.param(["CLONE_NEWUSER"], marks=since("25.11"))], ids=str)
def test_private_memory_is_freed_with_the_job(site, flags):
    configure_namespaces(site, flags)
    before = shared_mib(site)
    # With two nodes, the watcher stays to see that the next run can start.
    job = site.sbatch(f"{RETRY} -N2 --mem=200M", "head -c 100M /dev/zero >/dev/shm/x; hog 200")
    job.wait_for_output("will run again")
    wait_for("the memory's return", lambda: shared_mib(site) < before + 50, 20)
    assert site.root("pgrep -cx oomwhy-watch") == "1\n"
    site.root("pkill -x oomwhy-watch")


@since("25.11")
@pytest.mark.config(slurm=None)
@pytest.mark.parametrize("flags", [["CLONE_NEWPID"], ["CLONE_NEWUSER"], ["CLONE_NEWPID", "CLONE_NEWUSER"]], ids=str)
def test_script_itself_is_the_victim(site, flags):
    configure_namespaces(site, flags)
    for script, options in (("exec hog 80", ""), ("srun hog 80", "--oomwhy-comment=off")):
        job = site.sbatch(f"{RETRY} --mem=40M {options}", script).wait_for_output("run again")
        assert "will run again with" in job.report, job.output
        assert '"hog"' in job.report or "unread:  /dev/kmsg" in job.report
        site.start_now(job)
        assert states(site, job) == ["REQUEUED", "COMPLETED"]


@since("24.05")
@pytest.mark.config(slurm=STEP_MANAGER)
def test_step_manager_and_a_kill_on_another_node(site):
    script = "srun sh -c '[ $SLURM_NODEID = 0 ] || exec hog 60'"
    recorded, unrecorded = (site.sbatch(f"{RETRY} -N2 --mem=40M --oomwhy-comment={mode}", script)
                            for mode in ("append", "off"))
    assert states(site, recorded) == ["REQUEUED", "COMPLETED"]
    assert len(states(site, unrecorded)) == 1 and unrecorded.codes == ["job-limit", "not-retried"], unrecorded.output


@since("26.05")
@pytest.mark.config(slurm=STEP_MANAGER)
def test_limit_that_mem_update_has_lowered(site):
    job = site.sbatch(f"{RETRY} --mem=400M --mem-update=20@1", f"{GATE}; hog 300")
    limit = site.at_gate()[1] + "/memory.max"
    wait_for("the lower limit", lambda: int(site.root(f"cat {limit}")) < 200 << 20, 100)
    site.open_gate()
    assert job.wait().codes == ["job-limit", "not-retried"], job.output
    assert "--mem-update had lowered its limit" in job.report and "try --mem" not in job.report


@since("26.05")
@pytest.mark.config(slurm=SOON)
def test_job_from_an_older_sbatch(site):
    plugins = "usr/lib/x86_64-linux-gnu/slurm-wlm"
    site.guest.unpack(host.archive(image.ensure("trixie").root, "usr/bin/sbatch", plugins), "/opt/older")
    site.root(f"(cat /etc/slurm/slurm.conf; echo PluginDir=/opt/older/{plugins}; echo PlugStackConfig=/dev/null) "
              ">/opt/older/slurm.conf")
    older = f"SLURM_CONF=/opt/older/slurm.conf LD_LIBRARY_PATH=/opt/older/{plugins} /opt/older/usr/bin/sbatch"
    assert "24.11" in site.user(f"{older} --version").stdout
    job = Job(site, uuid.uuid4().hex[:12])
    site.guest.check(f"{older} -J {job.name} -o {job.name}.out --export=OOMWHY_RETRY=1 --mem=40M "
                     "--wrap '/usr/local/bin/hog 80'", user="demo")
    assert states(site, job) == ["REQUEUED", "COMPLETED"], job.output
