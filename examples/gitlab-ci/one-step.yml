# One deployment at a time, across projects and CI systems.
deploy:
  image: alpine:3.22
  id_tokens:
    ID_TOKEN:
      aud: sts.amazonaws.com
  variables:
    AWS_REGION: eu-central-1
    AWS_ROLE_ARN: arn:aws:iam::123456789012:role/deploy
    AWS_WEB_IDENTITY_TOKEN_FILE: $CI_PROJECT_DIR/.id-token
  before_script:
    - wget -qO- https://github.com/cloudlock-cli/cloudlock/releases/latest/download/cloudlock_linux_amd64.tar.gz | tar -xz cloudlock
    - echo "$ID_TOKEN" > "$AWS_WEB_IDENTITY_TOKEN_FILE"
  script:
    # Cancelling sends TERM, and the Docker executor removes the container about 10 s
    # later. A runner that just kills the job leaves the lock taken for up to a minute.
    # Nothing runs after an exec, so keep this line last.
    - exec ./cloudlock run --lock s3://acme-locks/deploy --wait 20m --grace 5s -- ./deploy.sh
