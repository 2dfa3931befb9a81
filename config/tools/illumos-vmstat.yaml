about: vmstat of illumos, also with -S and -p
checked: read
since_boot_after: ['<<* *>>']
tables:
  - header: r b w swap free pi po fr de sr in sy cs us sy id
    since_boot: true
    columns:
      - {roles: r=level, help: Threads that are ready to run}
      - {roles: b=level, help: Threads that wait for I/O}
      - {roles: w=level, help: Threads that are swapped out}
      - {roles: [swap=level, free=level], unit: KiB}
      - {roles: [pi=level, po=level, fr=level], unit: KiB/s}
      - {roles: de=level, unit: KiB, since_boot: false, help: Expected shortfall of memory}
      - {roles: [re=level, mf=level, si=level, so=level, sr=level], unit: /s}
      - {roles: [in=level, sy=level:faults_sy, cs=level], unit: /s}
      - {roles: [us=average, sy=average:cpu_sy, id=average], unit: "%"}
      - {roles: "*=level", unit: /s, help: Operations of one disk}
  - header: swap free re mf fr de sr epi epo epf api apo apf fpi fpo fpf
    since_boot: true
    columns:
      - {roles: [swap=level, free=level], unit: KiB}
      - {roles: de=level, unit: KiB, since_boot: false, help: Expected shortfall of memory}
      - {roles: [re=level, mf=level, sr=level], unit: /s}
      - {roles: "*=level", unit: KiB/s}
