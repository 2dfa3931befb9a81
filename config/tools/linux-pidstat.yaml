about: pidstat of sysstat, with -u, -d, -r, -s, -v or -w
checked: run
since_boot_when: instant
tables:
  - header: "%usr %system %guest %CPU CPU Command"
    since_boot: true
    # One list serves all, since -h joins any of the reports into one table.
    columns: &all
      - {roles: [UID=_, USER=tag:user, PID=_, TGID=_, TID=_, CPU=_, prio=_, policy=_, Command=tag:command]}
      - {roles: ["%usr=level", "%system=level", "%guest=level", "%CPU=level"], unit: "%"}
      - {roles: "%wait=level", unit: "%", help: Time spent waiting for a CPU}
      - {roles: [minflt/s=level, majflt/s=level, cswch/s=level, nvcswch/s=level], unit: /s}
      - {roles: [VSZ=level, RSS=level, StkSize=level, StkRef=level], unit: KiB, since_boot: false}
      - {roles: "%MEM=level", unit: "%", since_boot: false}
      # It prints -1 for what it may not read.
      - {roles: [kB_rd/s=level, kB_wr/s=level], unit: KiB/s, missing: "-1*"}
      - {roles: kB_ccwr/s=level, unit: KiB/s, missing: "-1*", help: Cancelled writes}
      - {roles: iodelay=value, help: Clock ticks spent waiting for block I/O}
      - {roles: [threads=level, fd-nr=level], since_boot: false, missing: "-1"}
  - header: minflt/s majflt/s VSZ RSS %MEM Command
    since_boot: true
    columns: *all
  - header: kB_rd/s kB_wr/s kB_ccwr/s Command
    since_boot: true
    columns: *all
  - header: cswch/s nvcswch/s Command
    since_boot: true
    columns: *all
  - header: StkSize StkRef Command
    since_boot: true
    columns: *all
  - header: threads fd-nr Command
    since_boot: true
    columns: *all
