"""Stands in for sacct, with the rows of a JSON file. It prints the columns that it is asked for, and takes filters."""
from __future__ import annotations

import json
import os
import re
import sys
import time


def time_of(text: str) -> float:
    if relative := re.fullmatch(r"now(?:-(\d+)days)?", text):
        return time.time() - 86400 * int(relative[1] or 0)
    return time.mktime(time.strptime((text + "T00:00:00")[:19], "%Y-%m-%dT%H:%M:%S"))


def is_asked_for(run: dict[str, str], options: dict[str, str]) -> bool:
    has_id = options.get("--jobs", run["JobID"]) in (run["JobID"], run["JobID"].partition("_")[0])
    users = re.sub(r"^\d+$", "demo", options.get("--user", run["User"]))
    is_in_time = "--starttime" not in options or (int(run["Submit"]) <= time_of(options["--endtime"])
                                                  and int(run["End"] or time.time()) >= time_of(options["--starttime"]))
    return (has_id and is_in_time and run["User"] in users.split(",")
            and options.get("--name", run["JobName"]) == run["JobName"])


def main(words: list[str]) -> None:
    if words == ["--helpformat"]:
        return print("SubmitLine StdOut")
    options = dict(word.split("=", 1) for word in words if "=" in word)
    with open(os.environ["GENERATED_ROWS"]) as file:
        runs = json.load(file)
    for rows in runs:
        for row in rows if is_asked_for(rows[0], options) else []:
            print("".join(str(row.get(name, "")) + options["--delimiter"] for name in options["--format"].split(",")))


if __name__ == "__main__":
    main(sys.argv[1:])
