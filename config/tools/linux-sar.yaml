about: sar of sysstat, with the reports of -A
checked: run
since_boot_when: instant
tables:
  - header: CPU %user %nice %system %iowait %steal %idle
    since_boot: true
    columns: &cpu
      - CPU=tag:cpu
      - {roles: "*=average", unit: "%"}
  - header: CPU %usr %nice %sys %iowait %steal %irq %soft %idle
    since_boot: true
    columns: *cpu
  - header: kbmemfree kbmemused %memused kbbuffers kbcached
    columns:
      - {roles: ["%memused=average", "%commit=average", "%swpused=average"], unit: "%"}
      - {roles: "*=level", unit: KiB}
  - header: kbswpfree kbswpused %swpused
    columns:
      - {roles: ["%swpused=average", "%swpcad=average"], unit: "%"}
      - {roles: "*=level", unit: KiB}
  - header: kbhugfree kbhugused %hugused
    columns:
      - {roles: "%hugused=average", unit: "%"}
      - {roles: "*=level", unit: KiB}
  - header: runq-sz plist-sz ldavg-1
    columns: &levels
      - "*=level"
  - header: dentunusd file-nr inode-nr pty-nr
    columns: *levels
  - header: totsck tcpsck udpsck rawsck
    columns: *levels
  - header: tcp6sck udp6sck raw6sck
    columns: *levels
  - header: MBfsfree MBfsused %fsused %ufsused Ifree Iused %Iused
    columns:
      - {roles: [FILESYSTEM=tag:filesystem, MOUNTPOINT=tag:mountpoint, Ifree=level, Iused=level]}
      - {roles: [MBfsfree=level, MBfsused=level], unit: MiB}
      - {roles: ["%fsused=average", "%ufsused=average", "%Iused=average"], unit: "%"}
  - header: "%scpu-10 %scpu-60 %scpu-300 %scpu"
    since_boot: true
    columns: &pressure
      - {roles: ["%scpu=average", "%sio=average", "%fio=average", "%smem=average", "%fmem=average"], unit: "%"}
      - {roles: "*=average", unit: "%", since_boot: false}
  - header: "%sio-10 %sio-60 %sio-300 %sio"
    since_boot: true
    columns: *pressure
  - header: "%smem-10 %smem-60 %smem-300 %smem"
    since_boot: true
    columns: *pressure
  - header: pgpgin/s pgpgout/s fault/s majflt/s
    since_boot: true
    columns:
      - {roles: [pgpgin/s=level, pgpgout/s=level], unit: KiB/s}
      - {roles: "%vmeff=average", unit: "%", help: Share of scanned pages that were reclaimed}
      - {roles: "*=level", unit: /s}
  - header: tps rtps wtps bread/s bwrtn/s
    since_boot: true
    columns:
      - {roles: [bread/s=level, bwrtn/s=level, bdscd/s=level], unit: /s, help: Blocks of 512 bytes}
      - {roles: "*=level", unit: /s}
  - header: tps rkB/s wkB/s areq-sz aqu-sz await %util
    since_boot: true
    columns: &disks
      - DEV=tag:dev
      - {roles: [tps=level, rd_sec/s=level, wr_sec/s=level], unit: /s}
      - {roles: [rkB/s=level, wkB/s=level, dkB/s=level], unit: KiB/s}
      - {roles: areq-sz=average, unit: KiB, help: Size of a request}
      - {roles: avgrq-sz=average, help: Size of a request in sectors of 512 bytes}
      - {roles: [aqu-sz=level, avgqu-sz=level], help: Length of the queue}
      - {roles: [await=average, svctm=average], unit: ms}
      - {roles: "%util=average", unit: "%"}
  - header: tps rd_sec/s wr_sec/s avgrq-sz avgqu-sz await %util
    since_boot: true
    columns: *disks
  - header: rxpck/s txpck/s rxkB/s txkB/s rxcmp/s txcmp/s
    since_boot: true
    columns: &interfaces
      - IFACE=tag:iface
      - {roles: [rxkB/s=level, txkB/s=level], unit: KiB/s}
      - {roles: "%ifutil=average", unit: "%"}
      - {roles: "*=level", unit: /s}
  - header: rxerr/s txerr/s coll/s rxdrop/s txdrop/s txcarr/s
    since_boot: true
    columns: *interfaces
  - header: total/s dropd/s squeezd/s rx_rps/s
    since_boot: true
    columns:
      - CPU=tag:cpu
      - {roles: blg_len=level, since_boot: false, help: Length of the backlog}
      - {roles: "*=level", unit: /s}
  - header: INTR all
    since_boot: true
    columns:
      - INTR=tag:intr
      - {roles: "*=level", unit: /s, help: Interrupts}
  - header: call/s retrans/s read/s write/s access/s getatt/s
    since_boot: true
    columns:
      - {roles: "*=level", unit: /s}
  - header: proc/s cswch/s
    since_boot: true
    columns: &rates
      - {roles: "*=level", unit: /s}
  - header: pswpin/s pswpout/s
    since_boot: true
    columns: *rates
  - header: scall/s badcall/s packet/s
    since_boot: true
    columns: *rates
  - header: active/s passive/s iseg/s oseg/s
    since_boot: true
    columns: *rates
  - header: atmptf/s estres/s retrans/s
    since_boot: true
    columns: *rates
  - header: idgm/s odgm/s noport/s
    since_boot: true
    columns: *rates
  - header: irec/s fwddgm/s idel/s
    since_boot: true
    columns: *rates
  - header: ihdrerr/s iadrerr/s iukwnpr/s
    since_boot: true
    columns: *rates
  - header: imsg/s omsg/s iech/s
    since_boot: true
    columns: *rates
  - header: ierr/s oerr/s idstunr/s
    since_boot: true
    columns: *rates
  - header: idgm6/s odgm6/s noport6/s
    since_boot: true
    columns: *rates
  - header: irec6/s fwddgm6/s idel6/s
    since_boot: true
    columns: *rates
  - header: ihdrer6/s iadrer6/s iukwnp6/s
    since_boot: true
    columns: *rates
  - header: imsg6/s omsg6/s iech6/s
    since_boot: true
    columns: *rates
  - header: ierr6/s idtunr6/s odtunr6/s
    since_boot: true
    columns: *rates
