# Rolecall for a team, on one host. Copy .env.example to .env first.
# No container has been started from this file: docs/deploy.md says what was checked.

name: rolecall

x-service: &service
  restart: unless-stopped
  logging:
    driver: local # It rotates.

x-rolecall: &rolecall
  <<: *service
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env
  environment:
    ROLECALL_URL: ${ROLECALL_URL:?Set it in .env}
    ROLECALL_SECRET_KEY: ${ROLECALL_SECRET_KEY:?Set it in .env}
    DATABASE_URL: postgres://rolecall:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/rolecall
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0
  volumes: ["data:/data"]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

x-portless: &portless
  <<: *rolecall
  healthcheck: { disable: true } # The image's asks the web server.

services:
  web:
    <<: *rolecall
    command: [rolecall, web, --host, 0.0.0.0, --port, "8000", --json]
    ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]

  scheduler:
    <<: *portless
    command: [rolecall, scheduler, --json]

  worker:
    <<: *portless
    command: [rolecall, worker, --json]

  gpu-worker:
    <<: *portless
    profiles: [gpu]
    build:
      context: .
      args:
        EXTRAS: postgres,s3,gpu
        ALSO: cupy-cuda13x[ctk] # CUDA's headers, which the image lacks.
    command: [rolecall, worker, --queues, "datasets,models", --json]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  gateway:
    <<: *service
    profiles: [gateway]
    build: .
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    command: [rolecall, gateway, "${GATEWAY_TEMPLATE:-}", --server, "${GATEWAY_SERVER:-}", --host, 0.0.0.0, --json]
    environment: # It gets none of the site's secrets.
      ROLECALL_URL: ${GATEWAY_REGISTRY:-${ROLECALL_URL}}
      ROLECALL_TOKEN: ${GATEWAY_TOKEN:-}
      ROLECALL_GATEWAY_KEYS: ${GATEWAY_KEYS:-}
      ROLECALL_SERVER_KEY: ${GATEWAY_SERVER_KEY:-}
      ROLECALL_CACHE: /data/cache # The last good copy, for a start while the site is down.
    volumes: ["gateway:/data"]
    ports: ["${GATEWAY_PUBLISH:-127.0.0.1:8400}:8400"]
    stop_grace_period: 70s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8400/healthz')"]

  postgres:
    <<: *service
    image: postgres:17
    # A client that vanishes loses its locks in a minute, and not in two hours.
    command: [postgres, --tcp_keepalives_idle=30, --tcp_keepalives_interval=10, --tcp_keepalives_count=3]
    environment:
      POSTGRES_USER: rolecall
      POSTGRES_DB: rolecall
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # By TCP, since the server that sets up a new volume listens on a socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, rolecall]
      interval: 5s
      start_period: 60s

  redis:
    <<: *service
    image: redis:7
    # Nothing is saved: the sweeper sends a lost message again.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]

volumes:
  data:
  gateway:
  postgres:
