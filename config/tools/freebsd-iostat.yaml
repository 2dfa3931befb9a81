about: iostat of FreeBSD, also with -d, -I and -x
checked: read
tables:
  - header: KB/t tps MB/s
    since_boot: true
    columns:
      - &tty {roles: [tin=level, tout=level], unit: /s, help: Characters of terminals}
      - &size {roles: KB/t=average, unit: KiB, help: Size of one transfer}
      - {roles: tps=level, unit: /s}
      - {roles: MB/s=level, unit: MiB/s}
      - &cpu {roles: [us=average, ni=average, sy=average, in=average, id=average], unit: "%"}
  # Without tty or cpu, -I cannot be told from that of macOS, whose numbers are running totals.
  - header: tin tout KB/t xfrs MB
    since_boot: true
    columns: &amounts [*tty, *size, xfrs=value, {roles: MB=value, unit: MiB}, *cpu]
  - header: KB/t xfrs MB us ni sy in id
    since_boot: true
    columns: *amounts
  - header: us ni sy in id
    since_boot: true
    columns: [*cpu]
  - header: device r/s w/s kr/s kw/s qlen %b
    since_boot: true
    columns:
      - device=tag:device
      - {roles: [r/s=level, w/s=level], unit: /s}
      - {roles: [kr/s=level, kw/s=level], unit: KiB/s}
      - {roles: [ms/r=average, ms/w=average], unit: ms}
      - {roles: ms/o=average, unit: ms, help: Time of an operation that is no read or write}
      - {roles: [ms/t=average, svc_t=average], unit: ms, help: Time of any operation}
      - &qlen {roles: qlen=level, since_boot: false, help: Operations outstanding}
      - {roles: "%b=average", unit: "%", help: Time busy}
  - header: device r/i w/i kr/i kw/i qlen tsvc_t/i sb/i
    since_boot: true
    columns:
      - [device=tag:device, r/i=value, w/i=value]
      - {roles: [kr/i=value, kw/i=value], unit: KiB}
      - *qlen
      - {roles: tsvc_t/i=value, unit: s, help: Time of all operations together}
      - {roles: sb/i=value, unit: s, help: Time busy}
