# promtool test rules alerts_test.yml
# Time starts at 0, and each series has a value a minute.
rule_files: [alerts.yml]

tests:
  - name: two exporters raise one alert for each bad job, and none for a good one
    interval: 1m
    input_series:
      - {series: 'node_textfile_mtime_seconds{instance="a", file="/var/lib/prometheus/node-exporter/cloudlock.prom"}', values: 0+60x300}
      - {series: 'node_textfile_mtime_seconds{instance="b", file="cloudlock.prom"}', values: 0+60x300}
      - {series: 'cloudlock_holders{instance="a", lock="gs://b/good"}', values: 0+0x300}
      - {series: 'cloudlock_problem{instance="a", lock="gs://b/failed", kind="failed", status="critical"}', values: 1+0x29 stale}
      - {series: 'cloudlock_problem{instance="b", lock="gs://b/failed", kind="failed", status="critical"}', values: 1+0x29 stale}
      - {series: 'cloudlock_problem{instance="a", lock="gs://b/paused", kind="paused", status="warning"}', values: 1+0x300}
      - {series: 'cloudlock_problem{instance="a", lock="gs://b/damaged", kind="unreadable", status="unknown"}', values: 1+0x300}
    alert_rule_test:
      - eval_time: 1m
        alertname: CloudlockJobCritical
        exp_alerts:
          - exp_labels: {lock: "gs://b/failed", kind: failed, severity: critical}
            exp_annotations:
              summary: "gs://b/failed: failed"
              description: "`cloudlock check --lock gs://b/failed` has the details, and `history` and `logs --failed` the cause."
      - {eval_time: 30m, alertname: CloudlockJobCritical, exp_alerts: []}
      - eval_time: 1m
        alertname: CloudlockJobWarning
        exp_alerts:
          - exp_labels: {lock: "gs://b/paused", kind: paused, severity: warning}
            exp_annotations: {summary: "gs://b/paused: paused"}
          - exp_labels: {lock: "gs://b/damaged", kind: unreadable, severity: warning}
            exp_annotations: {summary: "gs://b/damaged: unreadable"}
      - {eval_time: 1h, alertname: CloudlockMetricsStale, exp_alerts: []}

  - name: an exporter that has stopped raises one alert, and not one for each job
    interval: 1m
    input_series:
      - {series: 'node_textfile_mtime_seconds{instance="a", file="cloudlock.prom"}', values: 0+0x60}
      - {series: 'cloudlock_holders{instance="a", lock="gs://b/good"}', values: 0+0x60}
      - {series: 'cloudlock_problem{instance="a", lock="gs://b/late", kind="overdue", status="critical"}', values: 1+0x60}
    alert_rule_test:
      - {eval_time: 15m, alertname: CloudlockMetricsStale, exp_alerts: []}
      - {eval_time: 30m, alertname: CloudlockJobCritical, exp_alerts: []}
      - eval_time: 30m
        alertname: CloudlockMetricsStale
        exp_alerts: &stale
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No exporter has recent metrics from cloudlock, so no job is being watched"}

  - name: a file with no lock in it is no good news
    interval: 1m
    input_series:
      - {series: 'node_textfile_mtime_seconds{instance="a", file="cloudlock.prom"}', values: 0+60x60}
    alert_rule_test:
      - {eval_time: 6m, alertname: CloudlockMetricsStale, exp_alerts: *stale}
