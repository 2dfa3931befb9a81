about: iostat of illumos, also with -x, -n, -e, -c, -D, -I and -M
checked: read
since_boot_after: ['<<* *>>']
x-columns:
  - &cpu {roles: [us=average, sy=average, wt=average, st=average, id=average], unit: "%"}
  - &dt {roles: dt=average, unit: "%", help: "Time in DTrace probes, which is also in the other shares"}
  - &tty {roles: [tin=level, tout=level], unit: /s, help: Characters of terminals}
  - &tty_amounts {roles: [tin=value, tout=value], help: Characters of terminals}
  - &serv {roles: [serv=average, svc_t=average], unit: ms, help: "Time of a request, queued and in service"}
  - &wsvc {roles: wsvc_t=average, unit: ms, help: Time of a request in the queue}
  - &asvc {roles: asvc_t=average, unit: ms, help: Time of a request in service}
  - &wait {roles: wait=level, help: Requests in the queue}
  - &actv {roles: actv=level, help: Requests in service}
  - &queued {roles: "%w=average", unit: "%", help: Time with a request in the queue}
  - &busy {roles: ["%b=average", util=average], unit: "%", help: Time with a request in service}
  - &errors {roles: [s/w=total, h/w=total, trn=total, tot=total], help: "Errors: soft, hard, of transport, or all"}
tables:
  - header: r/s w/s wait actv %w %b
    since_boot: until_header
    columns:
      - device=tag:device
      - {roles: [r/s=level, w/s=level], unit: /s}
      - {roles: [kr/s=level, kw/s=level], unit: KiB/s}
      - {roles: [Mr/s=level, Mw/s=level], unit: MiB/s}
      - *wait
      - *actv
      - *serv
      - *wsvc
      - *asvc
      - *queued
      - *busy
      - *errors
      - *tty
      - *cpu
      - *dt
  - header: r/i w/i wait actv %w %b
    since_boot: until_header
    columns:
      - device=tag:device
      - {roles: [r/i=value, w/i=value]}
      - {roles: [kr/i=value, kw/i=value], unit: KiB}
      - {roles: [Mr/i=value, Mw/i=value], unit: MiB}
      - *wait
      - *actv
      - *serv
      - *wsvc
      - *asvc
      - *queued
      - *busy
      - *errors
      - *tty_amounts
      - *cpu
      - *dt
  - header: s/w h/w trn tot
    columns: [device=tag:device, *errors]
  - header: tps serv
    since_boot: true
    columns: &rates
      - {roles: kps=level, unit: KiB/s}
      - {roles: Mps=level, unit: MiB/s}
      - {roles: [tps=level, rps=level, wps=level], unit: /s}
      - *serv
      - *busy
      - *tty
      - *cpu
      - *dt
  - header: rps wps util
    since_boot: true
    columns: *rates
  - header: tpi serv
    since_boot: true
    columns: &amounts
      - {roles: kpi=value, unit: KiB}
      - {roles: Mpi=value, unit: MiB}
      - {roles: [tpi=value, rpi=value, wpi=value]}
      - *serv
      - *busy
      - *tty_amounts
      - *cpu
      - *dt
  - header: rpi wpi util
    since_boot: true
    columns: *amounts
  # With no disks, nothing shows whether -I has made amounts of tin and tout.
  - header: us sy dt id
    since_boot: true
    columns: &cpu_alone [tin=level, tout=level, *cpu, *dt]
  - header: us sy wt id
    since_boot: true
    columns: *cpu_alone
