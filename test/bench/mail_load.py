"""What oomwhy-mail costs the controller while slurmdbd is frozen or down. Runs in the guest, as root."""
from __future__ import annotations

import contextlib
import statistics
import subprocess
import time
from pathlib import Path

MAIL_PROGRAM, SENT, ERRORS = Path("/usr/local/sbin/slurm-mail"), Path("/tmp/sent"), Path("/tmp/sent.errors")
ARRAY = "Slurm Array Summary Job_id=5_* (5) Name=x Ended, Mixed, MaxSignal [125]"
JOB = "Slurm Job_id=5 Name=x Failed, Run time 00:00:02, OUT_OF_MEMORY"
VARIABLES = {"OOMWHY_MAIL_PROGRAM": "/bin/true", "SLURM_JOB_RESTART_COUNT": "0", "SLURM_JOB_COMMENT":
             "[oomwhy job-limit] x; node=n1 step=batch limit=8G alloc=8G hint=more option=mem try=12G job=5"}
MAILS = 1000


def shell(line: str) -> str:
    return subprocess.run(["bash", "-ec", line], check=True, stdout=subprocess.PIPE, text=True).stdout


def timed(label: str, subject: str) -> None:
    def once(program: str) -> float:
        started = time.monotonic()
        subprocess.run([program, "-s", subject, "demo"], env=VARIABLES, check=True, stderr=subprocess.DEVNULL)
        return time.monotonic() - started

    def spread(seconds: tuple[float, ...]) -> str:
        return f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"
    stock, ours = zip(*((once("/bin/true"), once("/usr/bin/oomwhy-mail")) for _ in range(7)))
    print(f"| A mail {label} | {spread(stock)} | | {spread(ours)} | 2 s | {'met' if max(ours) < 2 else 'MISSED'} |")


def processes() -> int:
    names = []
    for path in Path("/proc").glob("[0-9]*/comm"):
        with contextlib.suppress(OSError):
            names.append(path.read_text())
    return sum(name in ("oomwhy-mail\n", "sacct\n") for name in names)


def burst() -> None:
    """Each is an array's summary, which has to ask accounting."""
    shell("systemctl kill -s STOP dbd")
    started, most = time.monotonic(), 0
    cancel = subprocess.Popen(["scancel", "--name", "burst"])
    while len(SENT.read_text()) < MAILS and time.monotonic() - started < 900:
        most = max(most, processes())
        time.sleep(1)  # Counting is dear in an emulator.
    seconds, sent = time.monotonic() - started, len(SENT.read_text())
    assert cancel.wait() == 0 and "did not answer in time" in ERRORS.read_text()
    time.sleep(5)
    left = processes()
    met = (sent, left) == (MAILS, 0) and most <= 192
    print(f"| {MAILS:,} arrays' mails at once, slurmdbd frozen | | | {sent:,} sent in {seconds:.0f} s, by {most} "
          f"processes at most, and {left} left | 192, and none | {'met' if met else 'MISSED'} |")


def main() -> None:
    for path, script in {MAIL_PROGRAM: f'OOMWHY_MAIL_PROGRAM=/tmp/count exec /usr/bin/oomwhy-mail "$@" 2>>{ERRORS}',
                         Path("/tmp/count"): f"echo >>{SENT}"}.items():
        path.unlink(missing_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
    shell(f"rm -f {ERRORS}; install -o slurm /dev/null {SENT}; cd /tmp; printf '#!/bin/sh\\n' >burst; "
          f"seq {MAILS} | xargs -P2 -I@ sbatch --quiet --hold --array=1 --mail-type=END burst")
    try:
        burst()
        timed("of a killed job, slurmdbd frozen", JOB)
        timed("of an array, slurmdbd frozen", ARRAY)
        shell("systemctl kill -s KILL dbd; while systemctl -q is-active dbd; do sleep 0.2; done")
        timed("of an array, slurmdbd down", ARRAY)
    finally:
        shell("systemctl kill -s KILL dbd 2>/dev/null && sleep 2; slurm-services accounting")


if __name__ == "__main__":
    main()
