# A nightly job in an image that has no cloudlock. Apply it to any number of
# clusters: a Job completes only if that night's run has succeeded in one of them,
# or an operator has called it off with `cloudlock pause` or `unlock`.
#
# Workload identity on GKE: grant roles/storage.objectUser on the bucket to
# principal://iam.googleapis.com/projects/PROJECT_NUMBER/locations/global/workloadIdentityPools/PROJECT_ID.svc.id.goog/subject/ns/NAMESPACE/sa/backup
# The bucket must have uniform bucket-level access, or it refuses such a principal.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: backup
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: backup
spec:
  schedule: "30 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  # The two deadlines add up to less than a day. A retry that started in the next
  # period would count as the next night's run.
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      activeDeadlineSeconds: 21600
      backoffLimit: 3
      template:
        spec:
          serviceAccountName: backup
          restartPolicy: Never
          terminationGracePeriodSeconds: 45 # --grace, and time to release
          volumes:
            - name: cloudlock
              emptyDir: {}
          initContainers:
            - name: cloudlock
              image: ghcr.io/cloudlock-cli/cloudlock:latest
              command: [cp, /usr/local/bin/cloudlock, /cloudlock/]
              volumeMounts:
                - {name: cloudlock, mountPath: /cloudlock}
          containers:
            - name: backup
              image: registry.example.com/backup:1.4
              command:
                - /cloudlock/cloudlock
                - run
                - --lock=gs://acme-locks/backup
                - --schedule=CRON_TZ=Etc/UTC 30 2 * * *
                # Without this, a retry would find the period attempted and exit 0.
                - --retry-failed
                # Outlasts a run elsewhere, or a dead pod's lease, and takes over if
                # that run fails. Busy is then 75, a failure: never add -E 0.
                - --wait=65m
                - --timeout=1h
                - --grace=30s
                - --
                - /app/backup.sh # "command" replaces the image's entrypoint and arguments
              volumeMounts:
                - {name: cloudlock, mountPath: /cloudlock, readOnly: true}
