about: vmstat of FreeBSD, also with -h, -H and -P
checked: read
tables:
  - header: r b w avm fre flt re pi po fr sr in sy cs us sy id
    since_boot: true
    columns:
      - &r {roles: r=level, since_boot: false, help: Threads that are ready to run}
      - &b {roles: b=level, since_boot: false, help: Threads that wait for a disk or a page}
      - &w {roles: w=level, since_boot: false, help: Threads that are swapped out}
      # No unit: under the same words, a bare number is KiB in older releases and bytes in newer.
      - &avm {roles: avm=level, multiples: 1024, since_boot: false, help: Active virtual memory}
      - &fre {roles: fre=level, multiples: 1024, since_boot: false, help: Free memory}
      - &page {roles: [flt=level, re=level, pi=level, po=level, fr=level, sr=level], unit: /s}
      - &faults {roles: [in=level, sy=level:faults_sy, cs=level], unit: /s}
      - {roles: [us=average, sy=average:cpu_sy, id=average], unit: "%"}
      - &disks {roles: "*=level", unit: /s, help: Transfers of one disk}
  - header: r b w avm fre flt re pi po fr sr in sy cs us sy id us sy id
    since_boot: true
    columns: [*r, *b, *w, *avm, *fre, *page, *faults, *disks,
              {roles: [us=average, sy=average, id=average], unit: "%"}]
