"""What the tests of automatic sizes share."""
import re
import uuid

from jobs import fields_of, mib

LINK = "mkdir -p ~/link; ln -sf /usr/bin/oomwhy ~/link/sbatch; PATH=~/link:$PATH"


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


def lines_in(result):
    assert result.status == 0, result.stderr
    return [line for line in result.stderr.splitlines() if line.startswith("oomwhy: ")]


def line_in(result):
    [line] = lines_in(result)
    assert not re.search("out of memory|OOM\\b|killed", line)  # Workflow tools retry on those.
    return line


class Submitted:
    def __init__(self, site, command, user="demo", *, until_answered=True, **options):
        if until_answered:
            try_until_answered(site, command, user, **options)
        self.site, self.result = site, site.guest.run(command, user=user, **options)
        self.lines = lines_in(self.result)
        found = re.match(r"(?:Submitted batch job )?(\d+)", self.result.stdout)
        self.id = found and found[1]

    def __repr__(self):
        return f"Submitted({self.id}, {self.lines})"

    @property
    def line(self):
        return line_in(self.result)

    @property
    def output(self):
        return self.site.root(f"cat /home/*/slurm-{self.id}.out")

    def runs(self, seconds=120, count=1):
        """Each run's state, MiB and record, by the job's id, once accounting has the end of `count` jobs."""
        self.site.wait_for_end(f"-j {self.id}", self.id, seconds)
        return {job: [(state, size, fields_of(comment)) for state, size, _, comment in runs]
                for job, runs in self.site.ended_runs(self.id, count).items()}

    def sizes(self):
        """Of a job that completed in the end."""
        runs = self.runs()[self.id]
        assert [run[0] for run in runs] == ["REQUEUED"] * (len(runs) - 1) + ["COMPLETED"], self.output
        return [run[1] for run in runs]


def line_for(site, command, **options):
    """What a submission would be told."""
    return line_in(try_until_answered(site, command, **options))


def asked(line):
    found = re.match(r"oomwhy: asking for --([a-z-]+)=(\d+[MG]) in place of ", line)
    assert found, line
    return found[1], mib(found[2])
