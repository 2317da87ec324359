#!/bin/sh
# Prints new secrets for compose.yaml: sh deploy/secrets.sh > .env
set -eu

secret() {
    od -An -N24 -tx1 /dev/urandom | tr -d ' \n'
}

# The shell has made the file already, and by default anyone may read it.
if [ -f /dev/stdout ]; then chmod 600 /dev/stdout; fi

cat <<SECRETS
ENI_REDIS_PASSWORD=$(secret)
ENI_PUBLISHER_PASSWORD=$(secret)
ENI_VLLM_API_KEY=$(secret)
ENI_API_KEYS=admin:admin:$(secret),approver:approve:$(secret),submitter:submit:$(secret)
SECRETS
