# One lock, held across several commands of a job.
deploy:
  image: alpine:3.22
  timeout: 1h # the ID token lasts this long, or 5 minutes if the job has no timeout
  id_tokens:
    ID_TOKEN:
      aud: sts.amazonaws.com
  variables:
    AWS_REGION: eu-central-1
    AWS_ROLE_ARN: arn:aws:iam::123456789012:role/deploy
    AWS_WEB_IDENTITY_TOKEN_FILE: $CI_PROJECT_DIR/.id-token
    CLOUDLOCK_LOCK: s3://acme-locks/prod
    ROLLBACK: "false"
  # Binary, token and ID go in the project's directory, which after_script shares.
  before_script:
    - wget -qO- https://github.com/cloudlock-cli/cloudlock/releases/latest/download/cloudlock_linux_amd64.tar.gz | tar -xz cloudlock
    - echo "$ID_TOKEN" > "$AWS_WEB_IDENTITY_TOKEN_FILE"
  script:
    # The lock covers this script's shell and all that it starts. They are stopped if it is lost.
    - ./cloudlock acquire --while-pid $$ --wait 20m --sequence "$CI_PIPELINE_IID" --again="$ROLLBACK" --id-file lock.id
    - ./migrate.sh
    - ./deploy.sh
    # This fails the job if the lock was lost, which after_script could not do.
    - ./cloudlock release --strict --id-file lock.id --exit-code 0
    - rm lock.id
  # After a failure or a cancellation, this stops what the script left running, and then
  # frees the lock. Without it, a lock whose container has ended stays busy for a minute.
  after_script:
    - test ! -e lock.id || ./cloudlock release --id-file lock.id --exit-code 1

# An older pipeline's deploy fails with 75. To go back to that build, start this job in it.
rollback:
  extends: deploy
  when: manual
  variables:
    ROLLBACK: "true"
