"""Stands in for sacct, with the rows of a JSON file. It prints the columns that it is asked for, by id or by name."""
from __future__ import annotations

import json
import os
import sys


def is_asked_for(run: dict[str, str], options: dict[str, str]) -> bool:
    has_id = options.get("--jobs", run["JobID"]) in (run["JobID"], run["JobID"].partition("_")[0])
    return has_id and options.get("--name", run["JobName"]) == run["JobName"]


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
