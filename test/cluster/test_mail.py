"""oomwhy-mail under the real slurmctld, and the digest, both through bsd-mailx and dma to local mailboxes."""
import email
import email.policy
import json
import re
import shlex

import pytest
from jobs import GATE, UNTIL_ACCOUNTED, wait_for

MAIL_PROGRAM = "/usr/local/sbin/slurm-mail"
pytestmark = pytest.mark.config(slurm={"MailProg": MAIL_PROGRAM, "AuthInfo": "cred_expire=7"})


def set_variables(site, variables):
    """As the docs have a site do it. Each call is noted once it has ended."""
    site.root(f"install /dev/stdin {MAIL_PROGRAM}", stdin=f"""#!/bin/sh
        {variables} /usr/bin/oomwhy-mail "$@" 2>>/tmp/mail-errors; echo $? >>/tmp/mail-statuses""".encode())


@pytest.fixture(autouse=True)
def empty_mailboxes(site):
    site.root("rm -f /var/mail/* /tmp/mail-*")
    set_variables(site, "OOMWHY_MAIL_TIMEOUT=60")  # An emulated sacct can take longer than the default.


def mails(site, user="demo", count=1):
    def delivered():
        box = site.guest.run(f"[ -z \"$(ls /var/spool/dma | grep -v flush)\" ] && cat /var/mail/{user}").stdout
        found = [email.message_from_string(text, policy=email.policy.default)
                 for text in re.split(r"(?m)^From .*\n", box)[1:]]
        return found if len(found) >= count else None
    found = wait_for(f"{count} mails for {user}", delivered)
    assert len(found) == count
    return found


def body(mail):
    return mail.get_payload().strip()


def submit(site, arguments, script, user="demo"):
    return site.guest.check(f"sbatch --parsable -o /dev/null {arguments} --wrap {shlex.quote(script)}",
                            user=user).strip()


@pytest.mark.core
def test_a_kill_and_a_healthy_job(site):
    if site.platform.slurm not in ("20.11", "21.08"):  # Which need a query, and so the longer time.
        site.root(f"ln -sf /usr/bin/oomwhy-mail {MAIL_PROGRAM}")
        site.afterwards(f"rm {MAIL_PROGRAM}")
    job = site.sbatch("--mail-type=FAIL --mem=40M", "hog 80")
    [mail] = mails(site)
    assert mail["Subject"].startswith(f"Slurm Job_id={job.id} Name={job.name} Failed, ")
    assert f"job {job.id} reached its 40 MiB memory limit [job-limit]" in body(mail) and '"hog"' in body(mail)
    assert f"try --mem={job.record['try']}" in body(mail) and body(mail).endswith(f"\noomwhy {job.id}")
    assert site.user(f"oomwhy size {job.id}").stdout == job.record["try"] + "\n"

    site.sbatch("--mail-type=BEGIN,END --mem=40M", "true")
    assert [body(mail) for mail in mails(site, count=3)[1:]] == ["", ""]
    site.sbatch("--mail-type=END --mem=900M --oomwhy-comment=always", "hog 50 2")
    assert re.search(r"peaked at 5\d MiB of its 900 MiB on n\d\n.* --mem=1\d\dM would have been enough",
                     body(mails(site, count=4)[-1]))


def test_an_array(site):
    script = "hog $((SLURM_ARRAY_TASK_ID % 2 * 70 + 5))"
    job = submit(site, "--mail-type=END --array=1-4 --mem=40M", f"{UNTIL_ACCOUNTED}; {script}")
    [mail] = mails(site)
    assert "Array Summary" in mail["Subject"] and "2 tasks (1,3) ran out of memory [job-limit]" in body(mail)
    assert f"next:    {site.user(f'oomwhy size --option {job}').stdout.strip()} " in body(mail)
    job = submit(site, "--mail-type=FAIL,ARRAY_TASKS --array=1-2 --mem=40M", script)
    assert re.search(rf"job {job}_1 .*reached its 40 MiB", body(mails(site, count=2)[-1]))
    submit(site, "--mail-type=END --array=2,4 --mem=40M", script)
    assert body(mails(site, count=3)[-1]) == ""


@pytest.mark.only(lambda platform: platform.slurm != "20.11", "20.11 sends no mail at this requeue")
def test_a_retry(site):
    job = site.sbatch("--mail-type=FAIL,REQUEUE,END --mem=40M --oomwhy-retry=2", "hog 60")
    requeued, ended = mails(site, count=2)
    assert f"run 1 of job {job.id} was short of memory" in body(requeued) and "requeued it with" in body(requeued)
    assert "COMPLETED" in ended["Subject"] and "try --mem" not in body(ended)


def test_a_heterogeneous_job(site):
    site.guest.write("parts.sh", "#!/bin/sh\n#SBATCH -n1 --mem=50M\n#SBATCH hetjob\n#SBATCH -n1 --mem=40M\n"
                     "srun --het-group=1 hog 80", user="demo")
    site.sbatch_file("--mail-type=FAIL", "parts.sh")
    assert "reached its 40 MiB memory limit" in body(mails(site)[0])


def test_names_and_addresses_inject_nothing(site):
    names = ["x\nBcc: other\n\n~! touch /tmp/mail-injected\n.\n", "-b other", "x Began, Queued time 00:00:01"]
    for number, name in enumerate(names):
        kind = "--mail-type=FAIL" if number else "--mail-type=END --array=1"  # What each release sends a mail for.
        submit(site, f"--job-name={shlex.quote(name)} {kind} --mem=40M", f"{UNTIL_ACCOUNTED}; hog 80")
        mail = mails(site, count=number + 1)[-1]
        assert " ".join(name.split()) in " ".join(mail["Subject"].split()) and mail["Bcc"] is None
        assert "[job-limit]" in body(mail) and body(mail).splitlines()[-1].startswith("oomwhy ")
    submit(site, "--mail-user=-bother --mail-type=END", "true")
    wait_for("the fourth call", lambda: len(site.root("cat /tmp/mail-statuses").split()) == 4)
    mails(site, count=3 if site.platform.slurm == "20.11" else 4)  # That release does not name the owner.
    assert site.root("ls /var/mail /tmp/mail-*").split() == ["/tmp/mail-errors", "/tmp/mail-statuses", "/var/mail:",
                                                             "demo"]


@pytest.mark.parametrize("stop, start", [("systemctl stop dbd", "slurm-services accounting"),
                                         ("systemctl kill -s STOP dbd", "systemctl kill -s CONT dbd")])
def test_without_slurmdbd(site, stop, start):
    site.afterwards(f"{start}; until sdiag | grep -q 'DBD Agent queue size: 0'; do sleep 1; done")
    # Older releases refuse to update a job that accounting has never heard of.
    submit(site, "--mail-type=FAIL --mem=40M", f"{UNTIL_ACCOUNTED}; {GATE}; hog 80")
    site.at_gate()
    site.root(stop)
    site.open_gate()
    assert "try --mem=" in body(mails(site)[0])
    set_variables(site, "")
    submit(site, "--mail-type=END --array=1-2 --mem=40M", "hog 80")
    summary = mails(site, count=2)[-1]
    assert "Array Summary" in summary["Subject"] and body(summary) == ""
    assert "the mail goes without a word on memory" in site.root("cat /tmp/mail-errors")
    assert site.guest.run("pgrep -r R,S,D,T -x sacct").status == 1


def test_digest_of_three_users(site):
    site.root("id fine || useradd -m fine")
    site.root("sleep 1")  # Earlier tests' jobs have ended before this.
    since = site.root("date +%FT%T").strip()
    killed = [submit(site, "-J align --mem=40M", "hog 80") for _ in range(3)]
    jobs = ",".join([*killed, submit(site, "-J roomy --mem=2G --oomwhy-comment=always", "hog 50 3", "other"),
                     submit(site, "-J snug --mem=100M --oomwhy-comment=always", "hog 50 3", "fine")])
    wait_for("the jobs' end", lambda: not site.root("squeue -h"))
    assert {state for [(state, *_)] in site.ended_runs(jobs, 5).values()} <= {"OUT_OF_MEMORY", "COMPLETED", "FAILED"}
    digest = f"oomwhy digest --since {since} --min-gb-hours 0"
    assert site.root(digest).count("\nSubject: ") == 2 and site.root("ls /var/mail") == ""
    assert site.root(f"{digest} --send").startswith("sent 2 of 2 messages")
    [often], [wasteful] = mails(site, "demo"), mails(site, "other")
    assert site.root("ls /var/mail").split() == ["demo", "other"]
    assert often["Subject"] == "Slurm: 3 jobs were short of memory" and any(job in body(often) for job in killed)
    assert "roomy" not in body(often) and "align" not in body(wasteful)
    for mail, user, need in (often, "demo", 80), (wasteful, "other", 50):
        [line] = re.findall(r"#SBATCH --mem=\d+M", body(mail))
        site.guest.write("pasted.sh", f"#!/bin/sh\n{line}\nhog {need}", user=user)
        site.guest.check(f"sbatch --wait -J {'align' if user == 'demo' else 'pasted'} pasted.sh", user=user)
    wait_for("the cure in accounting",
             lambda: [one["user"] for one in json.loads(site.root(f"{digest} --json"))["messages"]] == ["other"])
    report = json.loads(site.root(f"oomwhy waste -a --since {since} --json"))
    assert report["totals"]["lost_runs"] == 3 and report["period_before"]
