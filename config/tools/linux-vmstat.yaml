about: vmstat of procps, also with -a, -d, -t and -w
checked: run
command: vmstat
no_first_report: [-y, --no-first]
tables:
  - header: r b swpd free si so bi bo in cs us sy id
    since_boot: true
    columns:
      - {roles: r=level, since_boot: false, help: Tasks that run or are ready to}
      - {roles: b=level, since_boot: false, help: Tasks that wait for I/O}
      # These have no unit, since -S changes it and leaves the header as it is.
      - roles: [swpd=level, free=level, buff=level, cache=level, inact=level, active=level]
        since_boot: false
        help: KiB unless vmstat has -S
      - {roles: [si=level, so=level], help: Swapped in or out; KiB/s unless vmstat has -S}
      - {roles: [bi=level, bo=level], unit: KiB/s, help: Read from or written to block devices}
      - {roles: in=level, unit: /s, help: Interrupts}
      - {roles: cs=level, unit: /s, help: Context switches}
      - {roles: [us=average, sy=average, id=average, wa=average, st=average, gu=average], unit: "%"}
  - header: total merged sectors ms total merged sectors ms cur sec
    columns:
      - disk=tag:disk
      - {roles: [total=total:reads_total, merged=total:reads_merged, sectors=total:reads_sectors]}
      - {roles: ms=total:reads_ms, unit: ms}
      - {roles: [total=total:writes_total, merged=total:writes_merged, sectors=total:writes_sectors]}
      - {roles: ms=total:writes_ms, unit: ms}
      - {roles: cur=level, help: I/O in progress}
      - {roles: sec=total, unit: s, help: Time with I/O in progress}
