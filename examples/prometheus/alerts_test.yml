# For promtool test rules. Each alert fires for the node "ill", and never for "well".
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="accelnode", instance="ill"}', values: 0x400}
      - {series: 'up{job="accelnode", instance="well"}', values: 1x400}
      - {series: 'accelnode_rack_nodes{job="accelnode", instance="ill", state="absent"}', values: 0x20 1x380}
      - {series: 'accelnode_rack_nodes{job="accelnode", instance="well", state="live"}', values: 2x400}
      - {series: 'accelnode_device_faults_total{instance="ill", device="gpu"}', values: 0+1x400}
      - {series: 'accelnode_device_faults_total{instance="well", device="gpu"}', values: 0x390 1x10}
      - {series: 'accelnode_jobs_finished_total{instance="ill", state="failed"}', values: 0+2x400}
      - {series: 'accelnode_jobs_finished_total{instance="ill", state="done"}', values: 0+1x400}
      - {series: 'accelnode_jobs_finished_total{instance="well", state="failed"}', values: 0+2x400}
      - {series: 'accelnode_jobs_finished_total{instance="well", state="done"}', values: 0+9x400}
      - {series: 'accelnode_jobs{instance="ill", state="waiting"}', values: 1x400}
      - {series: 'accelnode_jobs{instance="well", state="waiting"}', values: 0x390 5x10}
      - {series: 'accelnode_late_frames_total{instance="ill"}', values: 0+1x400}
      - {series: 'accelnode_late_frames_total{instance="well"}', values: 7x400}
      - {series: 'accelnode_draining{instance="ill"}', values: 1x400}
      - {series: 'accelnode_draining{instance="well"}', values: 0x300 1x100}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing", alertname="AccelnodeNodesAbsent"}
        eval_time: 20m
        exp_samples: []
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 400m
        exp_samples:
          - {labels: '{alertname="AccelnodeDown", instance="ill"}', value: 1}
          - {labels: '{alertname="AccelnodeNodesAbsent"}', value: 1}
          - {labels: '{alertname="AccelnodeDeviceFaults", instance="ill"}', value: 1}
          - {labels: '{alertname="AccelnodeJobsFailing", instance="ill"}', value: 1}
          - {labels: '{alertname="AccelnodeJobsWaiting", instance="ill"}', value: 1}
          - {labels: '{alertname="AccelnodeFramesLate", instance="ill"}', value: 1}
          - {labels: '{alertname="AccelnodeLeftDrained", instance="ill"}', value: 1}
