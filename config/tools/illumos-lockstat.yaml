about: lockstat of illumos, also with -g, -H, -I, -k, -R, -w and -W
checked: read
titles:
  - ['Adaptive mutex *: * events in * seconds (*)', 'Spin lock *: * events in * seconds (*)',
     'Thread lock *: * events in * seconds (*)', 'R/W *: * events in * seconds (*)',
     'Profiling interrupt: * events in * seconds (*)']
tables:
  - header: indv cuml rcnt
    columns: &columns
      - Count=count
      - {roles: ops/s=level, unit: /s}
      - {roles: indv=level:indv_pct, unit: "%", help: Share of all events of this type}
      - {roles: genr=level:genr_pct, unit: "%", help: Share of events with this function in the stack}
      - [cuml=_, rcnt=_]  # a sum down the table, and a field that is never filled in
      - {roles: nsec=average, unit: ns, help: Time of one event}
      - {roles: spin=average, help: Turns of the loop in one event}
      - {roles: [Lock=tag:lock, Caller=tag:caller], missing: "0x*"}
      - CPU+PIL=tag:cpu_pil
      # These name only the busiest of the many that a row stands for.
      - [Hottest Lock=_, Hottest Caller=_, Hottest CPU+PIL=_]
  - header: genr cuml rcnt
    columns: *columns
  - header: nsec Time Distribution count
    columns: [Stack=_]
    refuse: lockstat -h or -s, like plockstat -s, prints a histogram under each row; leave out that flag
