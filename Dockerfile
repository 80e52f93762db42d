FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked && cp target/release/sayso /sayso

FROM debian:bookworm-slim
# Sayso has its own roots. These are for the tool servers and commands that it runs.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home sayso \
    && install -d -o sayso -g sayso -m 700 /data
COPY --from=build /sayso /usr/local/bin/sayso

USER 10001:10001
# sayso.toml, .env, the store and the workspace.
WORKDIR /data
VOLUME /data
ENV SAYSO_HTTP_LISTEN=0.0.0.0:9464
EXPOSE 9464
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s CMD ["sayso", "health", "--ready"]
ENTRYPOINT ["sayso"]
CMD ["run"]
