# Prometheus rules for the figures of `oomwhy metrics`, with its default window of one day.
groups:
  - name: oomwhy
    rules:
      - alert: SlurmNodeKeepsRunningOutOfMemory
        expr: oomwhy_node_out_of_memory_runs{node!="other"} >= 3
        for: 10m
        annotations:
          summary: "{{ $labels.node }} ran out of memory under {{ $value }} jobs: run oomwhy doctor on it"
      - alert: SlurmLimitDisagreesWithAllocation
        expr: oomwhy_limit_mismatch_runs > 0
        for: 10m
        annotations:
          summary: "Jobs on {{ $labels.node }} had a memory limit that neither their allocation nor cgroup.conf explains"
