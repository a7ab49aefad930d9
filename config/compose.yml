# One daemon on SQLite. The settings and keys are in the host's /etc/fairplay, which user 10001
# must own. docs/operating/service.md has the first steps.
name: fairplay

services:
  fairplay:
    build: ..
    image: fairplay-anchor
    restart: unless-stopped
    ports:
      # For a proxy on the host, which adds TLS.
      - 127.0.0.1:8124:8124
    volumes:
      # The folder and not its files, so that a replaced token or key shows inside.
      - /etc/fairplay:/etc/fairplay
      - data:/var/lib/fairplay
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
