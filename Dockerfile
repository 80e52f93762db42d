FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked && cp target/release/sayso /sayso

FROM debian:bookworm-slim AS base
# Sayso has its own roots. These are for the tool servers and commands that it runs.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /data/home sayso \
    && install -d -o sayso -g sayso -m 700 /data /data/home
COPY --from=build /sayso /usr/local/bin/sayso

USER 10001:10001
# sayso.toml, .env, the store and the workspace.
WORKDIR /data
VOLUME /data
ENV SAYSO_HTTP_LISTEN=0.0.0.0:9464
# The rest of the file system may be read-only, and tool servers keep their caches in the home folder.
ENV HOME=/data/home
EXPOSE 9464
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s CMD ["sayso", "health", "--ready"]
ENTRYPOINT ["sayso"]
CMD ["run"]

# Adds Node.js, Python and uv, for tool servers that start with npx or uvx. All go under /usr, which sandboxes see.
FROM base AS tools
USER root
RUN apt-get update \
    && apt-get install -y --no-install-recommends git nodejs npm pipx python3 \
    && PIPX_HOME=/usr/local/lib/pipx PIPX_BIN_DIR=/usr/local/bin HOME=/root pipx install uv \
    && rm -rf /var/lib/apt/lists/* /root/.cache
USER 10001:10001

# Adds what a project needs: the sandbox, and SSH for such addresses. Build on it to add a toolchain or a coding agent.
FROM tools AS projects
USER root
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap curl openssh-client \
    && rm -rf /var/lib/apt/lists/*
USER 10001:10001
# `init` and `doctor` try a whole checkout in a scratch folder, and a container's /tmp may be small or forbid programs.
ENV TMPDIR=/data

# The last stage is the one that is built by default.
FROM base AS slim
