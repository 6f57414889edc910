# Alert rules for the metrics that the crontab beside this file exports. They name
# no job: a new one is covered from its first run. They fire for exactly what
# `cloudlock check` reports; give the crontab's command the same --late.
groups:
  - name: cloudlock
    rules:
      # The exporters whose file is recent. The alerts on jobs use only these, or an
      # exporter that had stopped would go on reporting problems that have cleared.
      - record: instance:cloudlock_export_age_seconds:fresh
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?cloudlock\\.prom"} < 12 * 60

      - alert: CloudlockJobCritical
        expr: max by (lock, kind) (cloudlock_problem{status="critical"} and on (instance) instance:cloudlock_export_age_seconds:fresh)
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.lock }}: {{ $labels.kind }}"
          description: "`cloudlock check --lock {{ $labels.lock }}` has the details, and `history` and `logs --failed` the cause."

      - alert: CloudlockJobWarning
        expr: max by (lock, kind) (cloudlock_problem{status!="critical"} and on (instance) instance:cloudlock_export_age_seconds:fresh)
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.lock }}: {{ $labels.kind }}"

      # This also fires on an empty file, as after a mistyped prefix.
      - alert: CloudlockMetricsStale
        expr: absent(cloudlock_holders and on (instance) instance:cloudlock_export_age_seconds:fresh)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No exporter has recent metrics from cloudlock, so no job is being watched"
