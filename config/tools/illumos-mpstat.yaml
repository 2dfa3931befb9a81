about: mpstat of illumos, also with -a and -p
checked: read
since_boot_after: ['<<* *>>']
tables:
  - header: minf mjf xcal intr ithr csw icsw migr smtx srw syscl usr sys idl
    since_boot: true
    columns:
      - CPU=tag:cpu
      - SET=tag:set
      - {roles: [minf=level, mjf=level], unit: /s, help: Minor or major faults}
      - {roles: xcal=level, unit: /s, help: Calls between CPUs}
      - {roles: ithr=level, unit: /s, help: Interrupts that ran as threads}
      - {roles: icsw=level, unit: /s, help: Involuntary context switches}
      - {roles: smtx=level, unit: /s, help: Failed first tries for a mutex}
      - {roles: srw=level, unit: /s, help: Failed first tries for a read/write lock}
      - {roles: [intr=level, csw=level, migr=level, syscl=level], unit: /s}
      - {roles: [usr=average, sys=average, wt=average, dt=average, st=average, idl=average], unit: "%"}
      - {roles: sze=level, since_boot: false, help: CPUs in the set}
