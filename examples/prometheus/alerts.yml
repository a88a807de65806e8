groups:
  - name: accelnode
    rules:
      - alert: AccelnodeDown
        expr: up{job="accelnode"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer; see journalctl -u accelnode there."

      - alert: AccelnodeNodesAbsent
        expr: max by (job) (accelnode_rack_nodes{state="absent"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Nodes absent from the rack: {{ $value }}; accelnode nodes says which."

      - alert: AccelnodeDeviceFaults
        expr: increase(accelnode_device_faults_total[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} keeps failing; run accelnode bench --check there."

      - alert: AccelnodeJobsFailing
        expr: |
          sum without (state) (increase(accelnode_jobs_finished_total{state="failed"}[30m])) > 3
          and sum without (state) (increase(accelnode_jobs_finished_total{state="failed"}[30m]))
            / sum without (state) (increase(accelnode_jobs_finished_total[30m])) > 0.5
        labels: {severity: warning}
        annotations:
          summary: "Most jobs on {{ $labels.instance }} fail; accelnode status says why."

      - alert: AccelnodeJobsWaiting
        expr: accelnode_jobs{state="waiting"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Jobs on {{ $labels.instance }} have been waiting for 30 minutes; accelnode status says for what."

      - alert: AccelnodeFramesLate
        expr: increase(accelnode_late_frames_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Real-time jobs on {{ $labels.instance }} have missed deadlines; give their user more weight."

      - alert: AccelnodeLeftDrained
        expr: accelnode_draining == 1
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} is still drained; accelnode drain --undo ends that."
