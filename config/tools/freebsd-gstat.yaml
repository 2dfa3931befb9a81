about: gstat -b or -B of FreeBSD, also with -d, -o and -s
checked: read
pass_over: ['dT: *s  w: *s*']
# Under -B, the first report covers no time at all.
since_boot_after: ['dT: 0.00?s  w: *s*']
since_boot_when: announced
tables:
  - header: L(q) ops/s r/s kBps ms/r w/s kBps ms/w %busy Name
    since_boot: until_header
    columns:
      - {roles: L(q)=level, since_boot: false, help: Operations outstanding}
      - {roles: [ops/s=level, r/s=level, w/s=level], unit: /s}
      - {roles: d/s=level, unit: /s, help: Deletions}
      - {roles: o/s=level, unit: /s, help: Other operations such as flushes}
      - roles: [kB=average:read_kb, kB=average:write_kb, kB=average:delete_kb]
        unit: KiB
        help: Size of one operation
      - {roles: [kBps=level:read_kbps, kBps=level:write_kbps, kBps=level:delete_kbps], unit: KiB/s}
      - {roles: [ms/r=average, ms/w=average, ms/d=average, ms/o=average], unit: ms}
      - {roles: "%busy=average", unit: "%"}
      - Name=tag:name_
