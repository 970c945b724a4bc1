# Team mode. The secrets come from a .env file beside this one: see docs/reference/deployment.md.
name: kappadesk

x-kappadesk: &kappadesk
  build: { context: ., args: [HTTP_PROXY, HTTPS_PROXY, NO_PROXY, http_proxy, https_proxy, no_proxy] }
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # For a model server on the host: LOCAL_BASE_URL=http://host.docker.internal:11434/v1
  extra_hosts: ["host.docker.internal:host-gateway"]
  # A worker needs a few seconds to store the answers that are on their way.
  stop_grace_period: 20s
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  # Each connection’s key and address.
  env_file: .env
  environment:
    DATABASE_URL: postgres://kappadesk:${POSTGRES_PASSWORD:?set it in .env}@postgres/kappadesk
    REDIS_URL: redis://redis/0
    KAPPADESK_SECRET_KEY: ${KAPPADESK_SECRET_KEY:?set it in .env}
    KAPPADESK_URL: ${KAPPADESK_URL:-http://127.0.0.1:8000}
    # With no value here, each is passed on only if it is set.
    HTTP_PROXY:
    HTTPS_PROXY:
    NO_PROXY:
    http_proxy:
    https_proxy:
    no_proxy:
    # The host’s file of certificate authorities, mounted below.
    SSL_CERT_FILE: ${SSL_CERT_FILE:+/etc/kappadesk/authorities.pem}

services:
  web:
    <<: *kappadesk
    command: [kappadesk, serve, --host, 0.0.0.0, --port, "8000"]
    # Loopback only: others reach it through a proxy that does TLS.
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["home:/data", &authorities "${SSL_CERT_FILE:-/dev/null}:/etc/kappadesk/authorities.pem:ro"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/health', timeout=8)"]
      interval: 15s
      timeout: 10s
      start_period: 30s

  worker:
    <<: *kappadesk
    command: [kappadesk, worker]
    volumes: [*authorities]
    healthcheck:
      test: [CMD, kappadesk, worker, --check]
      interval: 30s
      timeout: 10s
      start_period: 30s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: kappadesk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the image's set-up server does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, kappadesk]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds only hints, which the sweep sends again, so it keeps nothing on disk.
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  database:
  home:
