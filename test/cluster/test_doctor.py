"""Each of doctor's findings is provoked, and then cleared by the fix that it gives."""
import json
import re

import pytest

HONEST_NODE = "Sockets=1 CoresPerSocket=8 ThreadsPerCore=1 RealMemory=1500"
PLUGIN = "/usr/lib/x86_64-linux-gnu/slurm/spank_oomwhy.so"
PLUGSTACK = "/etc/slurm/plugstack.conf"
NOT_WITH_OVER_MEMORY_KILL = (", and in the same change remove OverMemoryKill from JobAcctGatherParams in slurm.conf: "
                             "Slurm's daemons refuse to start with both")
sound = pytest.mark.config(node=HONEST_NODE)


def problems(site, options="", before="", user="demo"):
    """The fix for each problem, by the check's name."""
    result = site.guest.run(f"{before}\noomwhy doctor --json {options}", user=user)
    findings = json.loads(result.stdout)["findings"]
    fixes = {finding["check"]: finding["fix"] for finding in findings if finding["status"] == "problem"}
    assert result.status == bool(fixes)
    return fixes


def test_real_memory(site):
    fixes = problems(site)
    assert list(fixes) == ["real-memory"]
    site.cluster.configure(node="Sockets=1 CoresPerSocket=8 " + re.search(r"RealMemory=\d+", fixes["real-memory"])[0])
    assert problems(site) == {}


@sound
def test_live(site):
    site.cluster.set_plugstack("comment=off")
    assert list(problems(site, "--live")) == ["live-comment"]
    site.cluster.set_plugstack()
    report = site.user("oomwhy doctor --live")
    assert report.status == 0 and len(re.findall(r"(?m)^ok +live-", report.stdout)) == 2
    assert report.stdout.endswith("0 problems\n")
    assert site.victims == ["dd", "dd"]
    site.root("dmesg -SC")


@sound
def test_plugstack(site):
    site.root(f"mkdir -p {PLUGSTACK}.d; echo 'include plugstack.conf.d/*.conf # Debian' >{PLUGSTACK}")
    site.afterwards(f"rm {PLUGSTACK}.d/oomwhy.conf")
    line = problems(site)["plugstack"].split(": ")[1]
    for text, check, slurm_loads_it in [
            (line.replace("optional", "Optional"), "plugstack", False), (f"{line}\r", "plugstack", False),
            (line.replace("optional", "required"), "optional", True), (f"{line} colour=red", "arguments", True),
            (line.replace("/slurm/", "/absent/"), "loads", False), (f"  {line}\tComment=OFF\r", None, True)]:
        site.guest.write(f"{PLUGSTACK}.d/oomwhy.conf", text + "\n")
        assert list(problems(site)) == [check] * bool(check)
        assert ("--oomwhy" in site.user("srun --help").stdout) == slurm_loads_it


@sound
def test_release(site):
    site.root("echo 'const unsigned plugin_version = 0x130500;' | cc -shared -x c -o /tmp/spank_oomwhy.so -")
    site.guest.write(PLUGSTACK, "optional /tmp/spank_oomwhy.so\n")
    assert problems(site) == {"release": f"install or build oomwhy for Slurm {site.platform.slurm}"}
    site.guest.write(PLUGSTACK, f"optional {PLUGIN}\n")
    assert problems(site) == {}


@sound
def test_watcher(site):
    for program in ("oomwhy-watch", "oomwhy-call"):
        path = f"/usr/libexec/oomwhy/{program}"
        site.afterwards(f"mv /tmp/{program} {path}")
        site.root(f"mv {path} /tmp")
        assert list(problems(site)) == ["watcher"]
        site.root(f"printf '#!/bin/sh\\necho 0.0.1' | install /dev/stdin {path}")
        assert "is of 0.0.1" in site.user("oomwhy doctor").stdout
        site.root(f"mv /tmp/{program} {path}")
    assert problems(site) == {}


@sound
def test_kernel_log(site):
    site.hide_kernel_log()
    assert list(problems(site)) == list(problems(site, user="root")) == ["kernel-log"]
    site.root("mknod /dev/kmsg c 1 11")
    assert problems(site, user="root") == {}


@pytest.mark.victims("dd")
def test_settings(site):
    old = site.platform.slurm == "20.11"
    site.add_swap("64M")
    slurm = {"TaskPlugin": "task/none", "SelectTypeParameters": "CR_CPU", "JobAcctGatherParams": "OverMemoryKill",
             "PropagateResourceLimitsExcept": None, "AccountingStoreFlags": None,
             "AccountingStoreJobComment": "no" if old else None}
    site.cluster.configure(slurm, {"ConstrainRAMSpace": "no", "ConstrainSwapSpace": "no", "AllowedRAMSpace": "150"},
                           node=HONEST_NODE)
    fixes = problems(site, "--live", before="ulimit -v 4000000")
    assert fixes == {
        "task-cgroup": "add task/cgroup to TaskPlugin in slurm.conf" + NOT_WITH_OVER_MEMORY_KILL,
        "constrain-ram": "set ConstrainRAMSpace=yes in cgroup.conf" + NOT_WITH_OVER_MEMORY_KILL,
        "consumable": "in slurm.conf, change CR_CPU to CR_CPU_Memory in SelectTypeParameters",
        "job-comment": "set AccountingStoreJobComment=yes in slurm.conf" if old else
                       "add job_comment to AccountingStoreFlags in slurm.conf",
        "over-memory-kill": "remove OverMemoryKill from JobAcctGatherParams in slurm.conf, and in the same change "
                            "turn on task/cgroup and ConstrainRAMSpace, or nothing will limit jobs",
        "ulimit": "add AS to PropagateResourceLimitsExcept in slurm.conf",
        "swap-limit": "set ConstrainSwapSpace=yes in cgroup.conf" + NOT_WITH_OVER_MEMORY_KILL,
        "live-message": "see task-cgroup, constrain-ram and the swap checks",
        **({"allowed-ram": "set AllowedRAMSpace=100 in cgroup.conf"} if site.platform.cgroup == 2 else {})}

    site.cluster.configure(node=HONEST_NODE)  # The example files have each of those fixes.
    if site.platform.name == "22.05-v2":
        assert problems(site) == {"swap-allowance": "upgrade Slurm, or turn swap off"}
        site.root("swapoff /swap")
    assert problems(site, before="ulimit -v 4000000") == {}


@pytest.mark.only(lambda platform: platform.slurm == "20.11", "only 20.11 doubles the limit")
@pytest.mark.config(slurm={"SelectTypeParameters": "CR_Core_Memory"},
                    node="Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=8000")
def test_doubled_limit(site):
    assert "ThreadsPerCore=1" in problems(site)["doubled-limit"]
    site.cluster.configure({"SelectTypeParameters": "CR_Core_Memory"}, node=HONEST_NODE)
    assert problems(site) == {}
    job = site.sbatch("--mem-per-cpu=100M -n1 -c1 --threads-per-core=1", "true").wait()
    assert "mismatch" not in job.log


@pytest.mark.only(lambda platform: platform.suite == "bullseye", "later kernels ignore swapaccount=0")
@pytest.mark.boot("swapaccount=0")
def test_swap_accounting(site):
    site.add_swap("64M")
    assert problems(site)["swap-accounting"] == "boot with swapaccount=1, or turn swap off"
    site.root("swapoff /swap")
    assert "swap-accounting" not in problems(site)


def test_a_fix_names_what_would_stop_the_daemons(site):
    site.cluster.configure({"JobAcctGatherParams": "OverMemoryKill"},
                           {"ConstrainRAMSpace": "no", "ConstrainSwapSpace": "no"}, node=HONEST_NODE)
    fix = problems(site)["constrain-ram"]
    half_of_it = site.guest.run("""mkdir -p /tmp/half; cp /etc/slurm/*.conf /tmp/half
        sed -i s/ConstrainRAMSpace=no/ConstrainRAMSpace=yes/ /tmp/half/cgroup.conf
        echo 'NodeName=n9 NodeHostname=guest Port=17009' >>/tmp/half/slurm.conf
        mkdir -p /var/spool/slurmd-n9
        systemd-run --quiet --collect --wait --pipe -p Delegate=yes -E SLURM_CONF=/tmp/half/slurm.conf \\
            -p RuntimeMaxSec=20 /usr/sbin/slurmd -D -N n9""")
    assert "fatal: Jobs memory is being constrained by both" in half_of_it.stderr
    assert "ConstrainRAMSpace=yes" in fix and "remove OverMemoryKill" in fix


@pytest.mark.config(slurm={"PrivateData": "nodes", "JobRequeue": "0"}, node=HONEST_NODE)
def test_private_nodes_and_no_requeue(site):
    def findings(command):
        result = site.user(f"{command} --json")
        assert result.status == 0, result.stderr
        return {finding["check"]: finding for finding in json.loads(result.stdout)["findings"]}
    outside, inside = findings("oomwhy doctor"), findings("srun oomwhy doctor")
    assert outside["task-cgroup"]["status"] == "ok" and "does not show you" in outside["node"]["text"]
    assert inside["swap-limit"]["status"] == "ok" and "PrivateData" in inside["real-memory"]["text"]
    assert "only beside --requeue" in outside["retry"]["text"]
    assert problems(site, user="root") == {}
    site.cluster.set_plugstack("retry=2")
    assert "JobRequeue=1" in problems(site)["retry"]
