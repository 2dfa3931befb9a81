rules:
  - match: tcp-peers
    columns: [key, "tag:peer", value]
    top: 50  # a public server has no end of peers
