"""Keeps a guest up to work in. scripts/cluster runs this."""
from __future__ import annotations

import argparse
import sys

from . import host, platforms
from .cluster import Cluster
from .terminal import open_shell


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/cluster", description="A throwaway Slurm cluster in a QEMU guest.")
    platforms.add_options(parser.add_argument)
    parser.add_argument("--applications", action="store_true", help="use the image with real programs")
    parser.add_argument("--root", action="store_true", help="act as root, not as an ordinary user")
    parser.add_argument("action", choices=["up", "shell", "run", "down"],
                        help="`up` boots the guest if needed, and installs the checkout as it is now")
    parser.add_argument("command", nargs="?", help="for `run`: a line of bash")
    arguments = parser.parse_args()
    cluster = Cluster(platforms.chosen(arguments), applications=arguments.applications)
    user = "root" if arguments.root else "demo"
    if arguments.action == "up":
        cluster.up()
    elif arguments.action == "down":
        cluster.guest.stop()
    elif not cluster.guest.is_up():
        parser.error(f"no guest is up: run scripts/cluster --platform {arguments.platform} up")
    elif arguments.action == "shell":
        open_shell(cluster.guest, user)
    elif not arguments.command:
        parser.error("`run` needs a command")
    else:
        result = cluster.guest.run(arguments.command, user=user, timeout=600)
        sys.stdout.write(result.stdout)
        sys.stderr.write(result.stderr)
        return result.status
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except host.HarnessError as error:
        sys.exit(f"error: {error}")
