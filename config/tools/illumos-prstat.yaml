about: prstat of illumos, also with -m, -L, -a, -t, -J, -T and -Z
checked: read
pass_over: ['Total: [0-9]* processes, [0-9]* lwps, load averages: *']
x-columns:
  # A size that is too wide loses its suffix, and so does a count from a million up.
  - &sizes {roles: [SIZE=level, SWAP=level, RSS=level], unit: bytes, multiples: 1024, missing: "*[0-9]"}
  - &counts
    roles: [VCX=value, ICX=value, SCL=value, SIG=value]
    multiples: 1000
    missing: ".[0-9][0-9]"
    help: "Voluntary or involuntary switches, system calls, or signals"
  - &cpu {roles: CPU=level:cpu_pct, unit: "%", help: Recent share of all CPUs}
  - &process {roles: [PROCESS/NLWP=tag:process, PROCESS/LWP=tag:process, PROCESS/LWPID=tag:process], before: "/"}
  - &others {roles: [USERNAME=tag:username, PID=_, STATE=_, PRI=_, NICE=_, TIME=_, LGRP=_]}
tables:
  - header: PID USERNAME SIZE RSS STATE PRI NICE TIME CPU PROCESS/NLWP
    columns: [*sizes, *cpu, *process, *others]
  # Each thread repeats the sizes of its process.
  - header: PID USERNAME SIZE RSS STATE PRI NICE TIME CPU PROCESS/LWP
    columns: &threads [SIZE=_, RSS=_, *cpu, *process, *others]
  - header: PID USERNAME SIZE RSS STATE PRI NICE TIME CPU PROCESS/LWPID
    columns: *threads
  - header: PID USERNAME USR SYS TRP TFL DFL LCK SLP LAT VCX ICX SCL SIG PROCESS/NLWP
    since_boot: true
    columns:
      - {roles: [USR=average, SYS=average, SLP=average], unit: "%"}
      - {roles: TRP=average, unit: "%", help: Time in traps}
      - {roles: [TFL=average, DFL=average], unit: "%", help: Time in page faults of text or data}
      - {roles: LCK=average, unit: "%", help: Time waiting for user locks}
      - {roles: LAT=average, unit: "%", help: Time waiting for a CPU}
      - *counts
      - *process
      - *others
  # The threads of a process are added, so that 100 is all the time of one.
  - header: PID USERNAME USR SYS TRP TFL DFL LCK SLP LAT VCX ICX SCL SIG
    since_boot: true
    columns:
      - {roles: [USR=level, SYS=level, SLP=level], unit: "%"}
      - {roles: TRP=level, unit: "%", help: Time in traps}
      - {roles: [TFL=level, DFL=level], unit: "%", help: Time in page faults of text or data}
      - {roles: LCK=level, unit: "%", help: Time waiting for user locks}
      - {roles: LAT=level, unit: "%", help: Time waiting for a CPU}
      - *counts
      - *process
      - *others
  - header: USERNAME RSS MEMORY TIME CPU
    columns: &summary
      - {roles: [USERNAME=tag:username, ZONE=tag:zone, PROJECT=tag:project]}
      - {roles: [ZONEID=_, PROJID=_, TASKID=_, TIME=_, NPROC=level, NLWP=level]}
      - {roles: MEMORY=level:memory_pct, unit: "%"}
      - *sizes
      - *cpu
  - header: ZONEID RSS MEMORY TIME CPU ZONE
    columns: *summary
  - header: PROJID RSS MEMORY TIME CPU PROJECT
    columns: *summary
  - header: TASKID RSS MEMORY TIME CPU PROJECT
    columns: *summary
