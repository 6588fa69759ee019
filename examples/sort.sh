#!/bin/sh
# Gives sort half of the job's memory, however it was requested.
set -e
buffer=$(oomwhy limit --percent 50 --unit M)
sort -S "${buffer}M" "$@"
