# One lock, held across several commands of a job.
deploy:
  image: alpine:3.22
  id_tokens:
    ID_TOKEN:
      aud: sts.amazonaws.com
  variables:
    AWS_REGION: eu-central-1
    AWS_ROLE_ARN: arn:aws:iam::123456789012:role/deploy
    AWS_WEB_IDENTITY_TOKEN_FILE: $CI_PROJECT_DIR/.id-token
    CLOUDLOCK_LOCK: s3://acme-locks/deploy
    CLOUDLOCK_GRACE: 5s # a cancelled job has about 10 s
  # Binary, token and ID go in the project's directory, which after_script shares.
  before_script:
    - wget -qO- https://github.com/cloudlock-cli/cloudlock/releases/latest/download/cloudlock_linux_amd64.tar.gz | tar -xz cloudlock
    - echo "$ID_TOKEN" > "$AWS_WEB_IDENTITY_TOKEN_FILE"
  script:
    # Only "run" renews the lease, so --ttl must cover any other commands in between.
    - ./cloudlock acquire --ttl 15m --wait 20m --id-file lock.id
    - ./cloudlock run --id-file lock.id -- ./migrate.sh
    - ./cloudlock run --id-file lock.id -- ./deploy.sh
  # This also runs after a failure or a cancellation. After the job's timeout it does
  # not, and the lock is free when --ttl has passed.
  after_script:
    - ./cloudlock release --id-file lock.id
