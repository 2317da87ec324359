# The service on one host, with vLLM on an NVIDIA GPU. docs/deployment.md explains it.
#
#   sh deploy/secrets.sh > .env
#   docker compose up -d --build --scale inference=4 --scale vllm=2
#   docker compose -f compose.yaml -f deploy/no-gpu.yaml up -d --build

name: eni

x-hardened: &hardened
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-settings: &settings
  ENI_REDIS_URL: redis://eni:${ENI_REDIS_PASSWORD:?run sh deploy/secrets.sh > .env}@redis:6379/0
  ENI_CACHE_DIR: /var/lib/eni
  # Each of these is a part of what a translation is pinned to, or of how it is prompted.
  ENI_GENERAL_MODEL: ${ENI_GENERAL_MODEL:-}
  ENI_TUNED: ${ENI_TUNED:-}
  ENI_STRATEGY: ${ENI_STRATEGY:-}
  ENI_REPAIRS: ${ENI_REPAIRS:-}
  ENI_MAX_CALLS: ${ENI_MAX_CALLS:-}

x-ours: &ours
  <<: *hardened
  build: {context: ., dockerfile: deploy/Dockerfile}
  user: "2000:0"
  init: true
  read_only: true
  tmpfs: [/tmp]
  volumes: ["models:/var/lib/eni"]
  environment: *settings
  stop_grace_period: 2m
  depends_on:
    redis: {condition: service_healthy}

x-check: &check
  interval: 30s
  timeout: 10s
  start_period: 10m
  start_interval: 5s

services:
  redis:
    <<: *hardened
    image: redis:7.4.2-alpine
    user: redis
    entrypoint: [sh, /etc/eni/redis.sh]
    environment:
      ENI_REDIS_PASSWORD: ${ENI_REDIS_PASSWORD:?run sh deploy/secrets.sh > .env}
      ENI_PUBLISHER_PASSWORD: ${ENI_PUBLISHER_PASSWORD:?run sh deploy/secrets.sh > .env}
    volumes: ["./deploy/redis.sh:/etc/eni/redis.sh:ro", "ledger:/data"]
    ports: ["${ENI_PUBLISH_HOST:-127.0.0.1}:${ENI_PUBLISH_REDIS_PORT:-6379}:6379"]
    healthcheck:
      <<: *check
      test: [CMD-SHELL, 'REDISCLI_AUTH="$$ENI_REDIS_PASSWORD" redis-cli --user eni ping | grep -q PONG']

  # It holds only what can be worked out again, so it has no volume. Only retrieval can reach it.
  qdrant:
    <<: *hardened
    image: qdrant/qdrant:v1.20.2-unprivileged
    user: "1000:1000"
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    networks: [vectors]
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, ": > /dev/tcp/127.0.0.1/6333"]

  gateway:
    <<: *ours
    command: [eni, gateway]
    environment:
      <<: *settings
      ENI_GATEWAY_HOST: 0.0.0.0
      ENI_API_KEYS: ${ENI_API_KEYS:?run sh deploy/secrets.sh > .env}
      ENI_INVENTORY: /inventory/${ENI_INVENTORY_FILE:-inventory.yaml}
      ENI_KNOWLEDGE: ${ENI_KNOWLEDGE_FOLDER:+/inventory/${ENI_KNOWLEDGE_FOLDER}}
      ENI_AMQP_URL: ${ENI_AMQP_URL:-}
      ENI_WEBHOOK_URLS: ${ENI_WEBHOOK_URLS:-}
      ENI_WEBHOOK_SECRET: ${ENI_WEBHOOK_SECRET:-}
      ENI_MAX_BACKLOG: ${ENI_MAX_BACKLOG:-}
      ENI_RETENTION_DAYS: ${ENI_RETENTION_DAYS:-}
      ENI_RETENTION_COUNT: ${ENI_RETENTION_COUNT:-}
    # The folder, because a mount of the file alone wouldn't follow an editor that replaces it.
    volumes: ["${ENI_INVENTORY_FOLDER:-./examples}:/inventory:ro"]
    ports: ["${ENI_PUBLISH_HOST:-127.0.0.1}:${ENI_PUBLISH_PORT:-8030}:8030"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8030/healthz')"]

  retrieval:
    <<: *ours
    command: [eni, worker, retrieval]
    environment:
      <<: *settings
      ENI_QDRANT_URL: http://qdrant:6333
    networks: [default, vectors]
    healthcheck:
      <<: *check
      test: [CMD, eni, doctor, --worker, retrieval]

  prompting:
    <<: *ours
    command: [eni, worker, prompting]
    healthcheck:
      <<: *check
      test: [CMD, eni, doctor, --worker, prompting]

  # It waits for vLLM by itself, and finds each replica behind that name.
  inference:
    <<: *ours
    command: [eni, worker, inference]
    environment:
      <<: *settings
      ENI_ENGINE: vllm
      ENI_VLLM_URL: http://vllm:8011
      ENI_VLLM_API_KEY: ${ENI_VLLM_API_KEY:?run sh deploy/secrets.sh > .env}
      ENI_GENERAL_URL: http://general:8012
      ENI_GENERAL_API_KEY: ${ENI_VLLM_API_KEY:?run sh deploy/secrets.sh > .env}
    networks: [default, engines]
    healthcheck:
      <<: *check
      test: [CMD, eni, doctor, --worker, inference]

  output:
    <<: *ours
    command: [eni, worker, output]
    healthcheck:
      <<: *check
      test: [CMD, eni, doctor, --worker, output]

  # Runs once. It merges the adapter into the base model, and writes the script that starts vLLM on that.
  model:
    <<: *ours
    restart: on-failure:3
    command: [eni, vllm, --script, /var/lib/eni/vllm.sh, --python, python3, --host, 0.0.0.0]
    environment:
      ENI_CACHE_DIR: /var/lib/eni
      ENI_VLLM_API_KEY: ${ENI_VLLM_API_KEY:?run sh deploy/secrets.sh > .env}
    depends_on: {}

  vllm:
    <<: *hardened
    image: vllm/vllm-openai:v0.32.0
    user: "2000:0"
    entrypoint: [sh, /var/lib/eni/vllm.sh]
    # The model is small, so several replicas fit on one GPU.
    command: [--no-enforce-eager, --gpu-memory-utilization, "${ENI_VLLM_GPU_SHARE:-0.2}"]
    environment:
      VLLM_API_KEY: ${ENI_VLLM_API_KEY:?run sh deploy/secrets.sh > .env}
      HF_HUB_OFFLINE: "1"
    volumes: ["models:/var/lib/eni:ro"]
    networks: [engines]
    shm_size: 2gb
    deploy: &gpu
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
    depends_on:
      # An upgrade changes the model and not this image, so Compose would leave the old one being served.
      model: {condition: service_completed_successfully, restart: true}
    healthcheck:
      <<: *check
      test: [CMD, python3, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8011/health')"]

  # The second tier, which deploy/general.env turns on. It downloads its model on the first start.
  general:
    <<: *hardened
    profiles: [general]
    image: vllm/vllm-openai:v0.32.0
    user: "2000:0"
    entrypoint: [sh, /var/lib/eni/general.sh]
    command: [--no-enforce-eager, --gpu-memory-utilization, "${ENI_GENERAL_GPU_SHARE:-0.7}"]
    environment:
      VLLM_API_KEY: ${ENI_VLLM_API_KEY:?run sh deploy/secrets.sh > .env}
      HF_HOME: /var/lib/eni/general
    volumes: ["models:/var/lib/eni"]
    networks: [engines, hub]
    shm_size: 2gb
    deploy: *gpu
    depends_on:
      general-script: {condition: service_completed_successfully, restart: true}
    healthcheck:
      <<: *check
      start_period: 1h
      test: [CMD, python3, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8012/health')"]

  general-script:
    <<: *ours
    profiles: [general]
    restart: on-failure:3
    command: [eni, vllm, --general, --script, /var/lib/eni/general.sh, --python, python3, --host, 0.0.0.0]
    environment:
      ENI_GENERAL_MODEL: ${ENI_GENERAL_MODEL:-}
      ENI_GENERAL_API_KEY: ${ENI_VLLM_API_KEY:?run sh deploy/secrets.sh > .env}
    depends_on: {}

networks:
  hub:
  vectors: {internal: true}
  engines: {internal: true}

volumes:
  ledger:
  models:
