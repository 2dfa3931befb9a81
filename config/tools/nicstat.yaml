about: nicstat, also with -s, -x, -M and -U
checked: read
tables:
  - header: Time Int rKB/s wKB/s
    since_boot: true
    columns: &columns
      - {roles: [Time=time, Int=tag:int]}
      - {roles: [rKB/s=level, wKB/s=level], unit: KiB/s}
      - {roles: [rMbps=level, wMbps=level], unit: Mibit/s}
      - {roles: [rPk/s=level, wPk/s=level], unit: /s}
      - {roles: [rAvs=average, wAvs=average], unit: bytes, help: Size of a packet}
      - &busy {roles: ["%Util=average", "%rUtil=average", "%wUtil=average"], unit: "%"}
      - {roles: Sat=level, unit: /s, help: Errors and drops that suggest saturation}
  - header: Time Int rMbps wMbps
    since_boot: true
    columns: *columns
  - header: RdPkt WrPkt IErr OErr Coll NoCP Defer
    since_boot: true
    columns:
      - =tag:int  # whose heading is the time
      - {roles: [RdKB=level, WrKB=level], unit: KiB/s}
      - {roles: [RdMbps=level, WrMbps=level], unit: Mibit/s}
      - {roles: [RdPkt=level, WrPkt=level, IErr=level, OErr=level, Coll=level, Defer=level], unit: /s}
      - {roles: NoCP=level, unit: /s, help: Packets that the next layer could not take}
      - *busy
