# From the repository's root:
#   docker build -f deploy/Dockerfile --target server -t deskside-server .
#   docker build -f deploy/Dockerfile --target node -t deskside-node .

FROM node:22-bookworm-slim AS nodejs

FROM rust:1.95-bookworm AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends nasm \
    && rm -rf /var/lib/apt/lists/*
COPY --from=nodejs /usr/local/bin/node /usr/local/bin/node
COPY --from=nodejs /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked -p deskside \
    && cp target/release/deskside /usr/local/bin/

FROM debian:bookworm-slim AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /data deskside
# A folder within the volume, because Deskside closes its folder to other users.
ENV DESKSIDE_DATA=/data/deskside
VOLUME /data
# tini collects the processes that browsers and shells leave behind.
ENTRYPOINT ["tini", "--", "deskside"]

FROM base AS node
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap chromium fonts-liberation fonts-noto-color-emoji \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /usr/local/bin/deskside /usr/local/bin/deskside
USER 10001:10001
CMD ["node", "start", "--attend"]

FROM base AS server
COPY --from=build /usr/local/bin/deskside /usr/local/bin/deskside
USER 10001:10001
ENV DESKSIDE_LISTEN=0.0.0.0:7420
EXPOSE 7420/tcp 7420/udp
HEALTHCHECK --interval=10s --timeout=6s --start-period=30s CMD ["deskside", "status"]
CMD ["serve"]
