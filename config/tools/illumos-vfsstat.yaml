about: vfsstat of SmartOS, also with -I, -M and -Z
checked: read
tables:
  - header: ractv wactv read_t writ_t %r %w del_t zone
    since_boot: true
    columns:
      # The number stays in the tag: names are cut short, and a zone that boots again begins anew.
      - zone=tag:zone
      - {roles: [r/s=level, w/s=level], unit: /s}
      - {roles: [kr/s=level, kw/s=level], unit: KiB/s}
      - {roles: [Mr/s=level, Mw/s=level], unit: MiB/s}
      - {roles: [r/i=value, w/i=value]}
      - {roles: [kr/i=value, kw/i=value], unit: KiB}
      - {roles: [Mr/i=value, Mw/i=value], unit: MiB}
      - {roles: [ractv=level, wactv=level], help: Reads or writes in progress}
      - {roles: [read_t=average, writ_t=average], unit: us}
      - {roles: ["%r=average", "%w=average"], unit: "%", help: Time with a read or write in progress}
      # -I changes only the heading of this one.
      - {roles: [d/s=level, d/i=level], unit: /s, help: Operations that the ZFS throttle delayed}
      - {roles: del_t=average, unit: us, help: Delay by the ZFS throttle}
