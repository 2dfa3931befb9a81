about: mpstat of sysstat, also with -P, -N, -I SUM and -I SCPU
checked: run
since_boot_when: instant
tables:
  - header: CPU %usr %nice %sys %iowait %irq %soft %steal %idle
    since_boot: true
    columns: &shares
      - {roles: [CPU=tag:cpu, NODE=tag:node, CORE=tag:core, SOCK=tag:sock]}
      - roles: ["%usr=average", "%nice=average", "%sys=average", "%iowait=average", "%irq=average",
                "%soft=average", "%steal=average", "%guest=average", "%gnice=average", "%idle=average"]
        unit: "%"
  - header: NODE %usr %nice %sys %iowait %irq %soft %steal %idle
    since_boot: true
    columns: *shares
  - header: CPU intr/s
    since_boot: true
    columns:
      - CPU=tag:cpu
      - {roles: intr/s=level, unit: /s}
  - header: CPU HI/s TIMER/s NET_TX/s NET_RX/s
    since_boot: true
    columns:
      - CPU=tag:cpu
      - {roles: "*=level", unit: /s, help: Soft interrupts}
