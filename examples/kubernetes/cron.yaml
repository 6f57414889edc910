# A crontab on three replicas of the application's own image, in place of a CronJob for
# each line. Each firing runs on one replica, in any number of clusters. An edit of the
# ConfigMap needs no restart.
#
# Grant the service account access to the bucket as cronjob.yaml describes.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cron
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cron
spec:
  replicas: 3
  selector:
    matchLabels: {app: cron}
  template:
    metadata:
      labels: {app: cron}
    spec:
      serviceAccountName: cron
      # Running jobs finish after TERM, so allow for the longest --timeout.
      terminationGracePeriodSeconds: 3660
      volumes:
        - name: cloudlock
          emptyDir: {}
        - name: crontab
          configMap: {name: crontab}
      initContainers:
        - name: cloudlock
          image: ghcr.io/cloudlock-cli/cloudlock:latest
          command: [cp, /usr/local/bin/cloudlock, /cloudlock/]
          volumeMounts:
            - {name: cloudlock, mountPath: /cloudlock}
      containers:
        - name: cron
          image: registry.example.com/app:1.4
          command:
            - /cloudlock/cloudlock
            - cron
            - --vendor=gcs
            - --bucket=acme-locks
            - --timeout=1h
            - --capture
            - /crontab/jobs
          volumeMounts:
            - {name: cloudlock, mountPath: /cloudlock, readOnly: true}
            # With subPath, the file would never be updated.
            - {name: crontab, mountPath: /crontab, readOnly: true}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: crontab
data:
  jobs: |
    CRON_TZ=Etc/UTC

    # cloudlock: backup --retries 2
    30 2 * * * ./backup.sh "db-$(date +%F)"

    # cloudlock: sync --timeout 4m
    */5 * * * * ./sync.sh
