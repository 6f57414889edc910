# One pod migrates the database. The others wait, and start only once the
# migration has succeeded; if it fails, the next pod tries.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop
  annotations:
    # Workload identity on EKS
    eks.amazonaws.com/role-arn: arn:aws:iam::123456789012:role/shop
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 3
  progressDeadlineSeconds: 1200 # longer than the migration
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      serviceAccountName: shop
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
        - name: migrate
          image: registry.example.com/shop:2.7.0
          command:
            - /cloudlock/cloudlock
            - run
            - --lock=s3://acme-locks/shop-migration
            - --region=eu-central-1
            - --once=2.7.0 # change it with the image's tag, or nothing is migrated
            - --wait=15m
            - --grace=30s
            - --
            - /app/migrate.sh
          volumeMounts:
            - {name: cloudlock, mountPath: /cloudlock, readOnly: true}
      containers:
        - name: shop
          image: registry.example.com/shop:2.7.0
