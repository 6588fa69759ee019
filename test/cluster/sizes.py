"""What the tests of automatic sizes share."""
import re
import uuid

from jobs import fields_of, wait_for

LINK = "mkdir -p ~/link; ln -sf /usr/bin/oomwhy ~/link/sbatch; PATH=~/link:$PATH"


def mib(text):
    number, unit = re.fullmatch(r"([\d.]+)([MG])", text).groups()
    return round(float(number) * (1024 if unit == "G" else 1))


def write_script(site, *directives, body="set -e; hog $1 1", user="demo", name=None):
    """With a name of its own, so that it has no history."""
    name = name or f"s{uuid.uuid4().hex[:8]}.sh"
    site.guest.write(name, "".join(["#!/bin/bash\n", *(f"#SBATCH {line}\n" for line in directives), body, "\n"]),
                     user=user)
    return name


def try_until_answered(site, command, user="demo", **options):
    """A starved emulator can take longer over a query than sbatch waits. The answer then serves the next submission."""
    for _ in range(20):
        result = site.guest.run(command.replace("sbatch ", "sbatch --test-only ", 1), user=user, **options)
        if " in time" not in result.stderr:
            break
    return result


class Submitted:
    def __init__(self, site, command, user="demo", *, until_answered=True, **options):
        self.site, self.result = site, until_answered and try_until_answered(site, command, user, **options)
        if not (until_answered and "--test-only" in command):
            self.result = site.guest.run(command, user=user, **options)
        assert self.result.status == 0, self.result.stderr
        self.lines = [line for line in self.result.stderr.splitlines() if line.startswith("oomwhy: ")]
        found = re.match(r"(?:Submitted batch job )?(\d+)", self.result.stdout)
        self.id = found and found[1]

    def __repr__(self):
        return f"Submitted({self.id}, {self.lines})"

    @property
    def line(self):
        [line] = self.lines
        assert not re.search("out of memory|OOM\\b|killed", line)  # Workflow tools retry on those.
        return line

    @property
    def output(self):
        return self.site.root(f"cat /home/*/slurm-{self.id}.out")

    def runs(self, seconds=120, count=1):
        """Each run's state, MiB and record, by the job's id, once accounting has the end of `count` jobs."""
        self.site.wait_for_end(f"-j {self.id}", self.id, seconds)

        def listed():
            runs = {}
            rows = self.site.root(f"sacct -anPDX -j {self.id} -o jobid,user,state,alloctres,comment")
            for row in rows.splitlines():
                job, user, state, tres, comment = row.split("|", 4)
                if user == "root" and state != "REQUEUED":  # Older releases make that up, until they hear of its start.
                    return None
                size = re.search(r"mem=([\d.]+[MG])", tres)
                runs.setdefault(job, []).append((state.split()[0], size and mib(size[1]), fields_of(comment)))
            ends = [one[-1][0] for one in runs.values()]
            return len(ends) >= count and not {"PENDING", "RUNNING", "REQUEUED"} & set(ends) and runs
        return wait_for("the job's end in accounting", listed)

    def sizes(self):
        """Of a job that completed in the end."""
        runs = self.runs()[self.id]
        assert [run[0] for run in runs] == ["REQUEUED"] * (len(runs) - 1) + ["COMPLETED"], self.output
        return [run[1] for run in runs]


def line_for(site, command, **options):
    """What a submission would be told."""
    return Submitted(site, command.replace("sbatch ", "sbatch --test-only ", 1), **options).line


def asked(line):
    found = re.match(r"oomwhy: asking for --([a-z-]+)=(\d+[MG]) in place of ", line)
    assert found, line
    return found[1], mib(found[2])
