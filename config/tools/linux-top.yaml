about: top -b of procps, without its summary lines
checked: run
pass_over:
  - 'top - ??:??:?? up *load average: *'
  - 'Tasks: * total, * running, * sleeping, * stopped, * zombie'
  - '%Cpu*:* us,* sy,* ni,* id,* wa,*'
  - '[KMGTPE]iB Mem*:*total,*free,*'
  - '[KMGTPE]iB Swap:*total,*free,*'
tables:
  - header: PID USER PR NI VIRT RES SHR S %CPU %MEM TIME+ COMMAND
    columns:
      - {roles: [PID=_, USER=tag:user, PR=_, NI=_, S=_, TIME+=_, COMMAND=tag:command]}
      - {roles: [VIRT=level, RES=level, SHR=level], unit: KiB, multiples: 1024}
      # In the first report this covers only a moment.
      - {roles: "%CPU=level", unit: "%", since_boot: true}
      - {roles: "%MEM=level", unit: "%"}
