# One deployment at a time, and never an older pipeline after a newer one.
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
    ROLLBACK: "false"
  before_script:
    - wget -qO- https://github.com/cloudlock-cli/cloudlock/releases/latest/download/cloudlock_linux_amd64.tar.gz | tar -xz cloudlock
    - echo "$ID_TOKEN" > "$AWS_WEB_IDENTITY_TOKEN_FILE"
  script:
    # To cancel, the Docker executor sends TERM to one process at a time, highest PID
    # first, and waits up to 6 s for each. So deploy.sh usually gets it first, and
    # cloudlock releases when that has ended. Nothing runs after an exec.
    - exec ./cloudlock run --lock s3://acme-locks/prod --wait 20m --sequence "$CI_PIPELINE_IID" --again="$ROLLBACK" --skip-exit-code 75 --grace 5s -- ./deploy.sh

# An older pipeline's deploy fails with 75. To go back to that build, start this job in it.
rollback:
  extends: deploy
  when: manual
  variables:
    ROLLBACK: "true"
