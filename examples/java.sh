#!/bin/sh
# Leaves a quarter of the job's memory for what a JVM needs beside its heap.
set -e
heap=$(oomwhy limit --percent 75 --unit M)
java "-Xmx${heap}m" "$@"
