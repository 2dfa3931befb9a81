about: vfscount of bcc, without the addresses
checked: read
tables:
  - header: ADDR FUNC COUNT
    columns: [ADDR=_, FUNC=key, COUNT=value]
