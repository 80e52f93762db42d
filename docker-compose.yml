# On SQLite:      docker compose run --rm sayso init, then docker compose up -d
# On PostgreSQL:  put PGPASSWORD and the tokens in .env, then docker compose up -d sayso-postgres
# For projects:   first put COMPOSE_FILE=docker-compose.yml:docker-compose.projects.yml in .env
#
# Name that service rather than the profile: `--profile postgres up` would start both gateways on the same tokens.

x-gateway: &gateway
  build:
    context: .
    # Set SAYSO_IMAGE=tools in .env for tool servers that start with npx or uvx.
    target: ${SAYSO_IMAGE:-slim}
  restart: unless-stopped
  # Reaps what tool servers leave behind.
  init: true
  env_file:
    - path: .env
      required: false
  read_only: true
  tmpfs: [/tmp]
  # Lets base_url = "http://host.docker.internal:11434/v1" reach a model server on the host.
  extra_hosts: ["host.docker.internal:host-gateway"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test: [CMD, sayso, health, --ready]
    interval: 30s
    timeout: 5s
    start_period: 30s

services:
  sayso:
    <<: *gateway
    volumes:
      - data:/data
    ports:
      - 127.0.0.1:9464:9464

  sayso-postgres:
    <<: *gateway
    profiles: [postgres]
    volumes:
      - workspace:/data
      - ./packaging/postgres.toml:/data/sayso.toml:ro
    environment:
      PGPASSWORD: ${PGPASSWORD:-}
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:15
    profiles: [postgres]
    restart: unless-stopped
    environment:
      POSTGRES_USER: sayso
      POSTGRES_DB: sayso
      # PostgreSQL refuses to start while this is empty.
      POSTGRES_PASSWORD: ${PGPASSWORD:-}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # By TCP, as the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=sayso]
      interval: 5s
      timeout: 5s
      retries: 12

volumes:
  data:
  workspace:
  postgres:
