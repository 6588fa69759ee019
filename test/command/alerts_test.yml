rule_files: [../../etc/oomwhy-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'oomwhy_node_out_of_memory_runs{node="n1"}', values: 3+0x20}
      - {series: 'oomwhy_node_out_of_memory_runs{node="n2"}', values: 2+0x20}
      - {series: 'oomwhy_node_out_of_memory_runs{node="other"}', values: 9+0x20}
      - {series: 'oomwhy_limit_mismatch_runs{node="n3"}', values: 1+0x20}
    alert_rule_test:
      - {eval_time: 5m, alertname: SlurmNodeKeepsRunningOutOfMemory, exp_alerts: []}
      - eval_time: 15m
        alertname: SlurmNodeKeepsRunningOutOfMemory
        exp_alerts:
          - exp_labels: {node: n1}
            exp_annotations: {summary: "n1 ran out of memory under 3 jobs: run oomwhy doctor on it"}
      - eval_time: 15m
        alertname: SlurmLimitDisagreesWithAllocation
        exp_alerts:
          - exp_labels: {node: n3}
            exp_annotations:
              summary: Jobs on n3 had a memory limit that neither their allocation nor cgroup.conf explains
