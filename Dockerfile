FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo install --locked --path anchor --root /out

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/fairplay --shell /usr/sbin/nologin fairplay \
    && install -d -o fairplay -g fairplay /etc/fairplay /var/lib/fairplay
COPY --from=build /out/bin/fairplay /usr/local/bin/fairplay

ENV FAIRPLAY_CONFIG=/etc/fairplay/fairplay.toml \
    FAIRPLAY_DATA_DIR=/var/lib/fairplay \
    FAIRPLAY_HTTP__LISTEN=0.0.0.0:8124
USER 10001:10001
WORKDIR /var/lib/fairplay
VOLUME /var/lib/fairplay
EXPOSE 8124
HEALTHCHECK --interval=30s --timeout=5s --start-period=10s CMD ["fairplay", "health"]
ENTRYPOINT ["fairplay"]
CMD ["run"]
