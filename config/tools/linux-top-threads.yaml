about: top -b -H of procps
checked: run
pass_over:
  - 'top - ??:??:?? up *load average: *'
  - '%Cpu*:* us,* sy,* ni,* id,* wa,*'
  - '[KMGTPE]iB Mem*:*total,*free,*'
  - '[KMGTPE]iB Swap:*total,*free,*'
titles: ['Threads: * total, * running, * sleeping, * stopped, * zombie']
tables:
  - columns:
      - {roles: [PID=_, USER=tag:user, PR=_, NI=_, S=_, TIME+=_, COMMAND=tag:command]}
      - [VIRT=_, RES=_, SHR=_, "%MEM=_"]  # each thread repeats those of its process
      # In the first report this covers only a moment.
      - {roles: "%CPU=level", unit: "%", since_boot: true}
