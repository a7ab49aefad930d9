# Two replicas on one PostgreSQL. The settings and keys are in the host's /etc/fairplay, which user
# 10001 must own. Set POSTGRES_PASSWORD to letters and digits, as it goes into a URL.
#
# On one host this carries the game through an upgrade or a crash, but not through the host's
# death. docs/operating/replicas.md has the first steps, and what PostgreSQL needs for that.
name: fairplay-replicas

x-replica: &replica
  build: ..
  image: fairplay-anchor
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    # No TLS, because the network is private to these containers.
    FAIRPLAY_DATABASE_URL: postgres://fairplay:${POSTGRES_PASSWORD:?}@postgres/fairplay?sslmode=disable
  volumes:
    - /etc/fairplay:/etc/fairplay
    # A volume for each, which holds only temporary files.
    - /var/lib/fairplay
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  # The ports are for a proxy on the host, which adds TLS and balances the two.
  a:
    <<: *replica
    ports: ["127.0.0.1:8124:8124"]
  b:
    <<: *replica
    ports: ["127.0.0.1:8125:8124"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: fairplay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the server opens only once it is set up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fairplay]
      interval: 5s

volumes:
  postgres:
