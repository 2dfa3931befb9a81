about: iostat of sysstat, also with -x, -s, -m and -h
checked: run
command: iostat
no_first_report: [-y]
tables:
  - header: "avg-cpu: %user %nice %iowait %idle"
    since_boot: until_header
    columns:
      - {roles: "*=average", unit: "%"}
  - header: tps kB_read/s kB_read
    since_boot: until_header
    columns: &plain
      - Device=tag:device
      - {roles: tps=level, unit: /s, help: Requests}
      - {roles: [kB_read/s=level, kB_wrtn/s=level, kB_dscd/s=level, kB_w+d/s=level], unit: KiB/s}
      - {roles: [MB_read/s=level, MB_wrtn/s=level, MB_dscd/s=level, MB_w+d/s=level], unit: MiB/s}
      - {roles: [Blk_read/s=level, Blk_wrtn/s=level, Blk_dscd/s=level], unit: /s, help: Blocks of 512 bytes}
      - {roles: [kB_read=value, kB_wrtn=value, kB_dscd=value, kB_w+d=value], unit: KiB}
      - {roles: [MB_read=value, MB_wrtn=value, MB_dscd=value, MB_w+d=value], unit: MiB}
      - {roles: [Blk_read=value, Blk_wrtn=value, Blk_dscd=value], help: Blocks of 512 bytes}
  - header: tps MB_read/s MB_read
    since_boot: until_header
    columns: *plain
  - header: tps Blk_read/s Blk_read
    since_boot: until_header
    columns: *plain
  - header: r/s rrqm/s %rrqm r_await rareq-sz
    since_boot: until_header
    columns: &extended
      - Device=tag:device
      - {roles: [tps=level, r/s=level, w/s=level, d/s=level, f/s=level], unit: /s}
      - {roles: [kB/s=level, rkB/s=level, wkB/s=level, dkB/s=level], unit: KiB/s}
      - {roles: [MB/s=level, rMB/s=level, wMB/s=level, dMB/s=level], unit: MiB/s}
      - {roles: [sec/s=level, rsec/s=level, wsec/s=level, dsec/s=level], unit: /s, help: Sectors of 512 bytes}
      - {roles: [rqm/s=level, rrqm/s=level, wrqm/s=level, drqm/s=level], unit: /s, help: Merged requests}
      - {roles: ["%rrqm=average", "%wrqm=average", "%drqm=average"], unit: "%", help: Merged requests}
      - roles: [await=average, r_await=average, w_await=average, d_await=average, f_await=average, svctm=average]
        unit: ms
      - roles: [areq-sz=average, rareq-sz=average, wareq-sz=average, dareq-sz=average]
        unit: KiB
        help: Size of a request
      - {roles: avgrq-sz=average, help: Size of a request in sectors of 512 bytes}
      - {roles: [aqu-sz=level, avgqu-sz=level], help: Length of the queue}
      - {roles: "%util=average", unit: "%"}
  # -x -h prints these three as tables of their own.
  - header: w/s wrqm/s %wrqm w_await wareq-sz
    since_boot: until_header
    columns: *extended
  - header: d/s drqm/s %drqm d_await dareq-sz
    since_boot: until_header
    columns: *extended
  - header: f/s f_await aqu-sz %util
    since_boot: until_header
    columns: *extended
  - header: tps rqm/s await areq-sz aqu-sz %util
    since_boot: until_header
    columns: *extended
  - header: rrqm/s wrqm/s r/s w/s avgrq-sz avgqu-sz await %util
    since_boot: until_header
    columns: *extended
