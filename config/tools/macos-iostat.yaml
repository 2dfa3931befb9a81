about: iostat of macOS, also with -I
checked: read
tables:
  # With -d the header and its meaning are those of freebsd-iostat.
  - header: KB/t tps MB/s us sy id 1m 5m 15m
    since_boot: true
    columns:
      - {roles: KB/t=average, unit: KiB, help: Size of one transfer}
      - {roles: tps=level, unit: /s}
      - {roles: MB/s=level, unit: MiB/s}
      - &cpu {roles: [us=average, sy=average, id=average], unit: "%"}
      - &load {roles: [1m=level, 5m=level, 15m=level], since_boot: false, help: Load average}
  - header: KB/t xfrs MB us sy id 1m 5m 15m
    since_boot: true
    columns:
      - KB/t=_  # a mean over the whole run
      # These start again from 0 after the first report.
      - {roles: xfrs=total, since_boot: true}
      - {roles: MB=total, unit: MiB, since_boot: true}
      - *cpu
      - *load
  - header: KB/t xfrs MB
    refuse: with -d and -I, macOS prints running totals and FreeBSD does not, under one header; leave out either flag
