"""What docs/admin/rollout.md has an administrator do."""
import re

import pytest
from harness import host

PAGE = (host.SOURCE / "docs/admin/rollout.md").read_text()


@pytest.mark.victims("dd")
def test_a_few_nodes_first(site):
    result = site.user(re.search(r"(?s)```sh\n(.*?)```", PAGE)[1].replace("n17", "n2"))
    assert re.search(r"(?m)^ok +peaks .*comment=always would give", result.stdout)
    assert re.search(r"(?m)^oomwhy: .*\[job-limit\]$", result.stderr)
    site.root("sed -i s,/spank_oomwhy,/absent/spank_oomwhy, /etc/slurm/plugstack.conf")
    missing = site.user("srun true")
    assert missing.status == 0 and ("error" in missing.stderr) == (site.platform.slurm < "25.11")
    site.guest.write("/etc/slurm/plugstack.conf", re.search(r"`(include .*?)`", PAGE)[1] + "\n")
    unlinked = site.user("srun true")
    assert (unlinked.status, unlinked.stderr) == (0, "")


def test_taking_it_out(site):
    site.cluster.set_plugstack(re.search(r"for a while with `(.*?)`", PAGE)[1])
    job = site.sbatch("--mem=40M --oomwhy-retry=2 --oomwhy-comment=always", "hog 80")
    assert (job.comment, job.lines, len(job.rows)) == ("", [], 1) and job.state != "COMPLETED"
    with site.stock():
        assert "unrecognized option" in site.user("sbatch --oomwhy-retry=2 --wrap true").stderr
