# The generator does not know JSON Lines, and would leave the three downloads without a reply.
content_type_overrides:
  application/x-ndjson: text/plain
