about: dlstat of illumos, also with -r, -t, show-link and show-phys
checked: read
tables:
  - header: LINK IPKTS RBYTES
    since_boot: true
    columns: &columns
      - {roles: [LINK=tag:link, TYPE=tag:type, ID=tag:id, INDEX=tag:index, FOUT=tag:fout]}
      - {roles: [IPKTS=value, OPKTS=value, PKTS=value, SDROPS=value], multiples: 1000}
      - {roles: [RBYTES=value, OBYTES=value, BYTES=value], unit: bytes, multiples: 1000}
      - {roles: [INTRS=value, POLLS=value], multiples: 1000, help: Received by interrupt or by polling}
      - {roles: [CH<10=value, CH10-50=value, CH>50=value], multiples: 1000, help: Polled chains of so many packets}
      - {roles: [BLKCNT=value, UBLKCNT=value], multiples: 1000, help: Times that sending was blocked or unblocked}
  - header: LINK OPKTS OBYTES
    since_boot: true
    columns: *columns
  - header: LINK TYPE INDEX PKTS BYTES
    since_boot: true
    columns: *columns
