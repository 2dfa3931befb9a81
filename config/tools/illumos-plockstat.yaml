about: plockstat of illumos, with -A, -C or -H
checked: read
titles:
  - ['Mutex block', 'Mutex spin', 'Mutex unsuccessful spin', 'Mutex hold',
     'R/W reader block', 'R/W writer block', 'R/W reader hold', 'R/W writer hold']
pass_over: ['plockstat: tracing enabled for pid *']
tables:
  - header: Count nsec Lock Caller
    columns:
      - Count=count
      - {roles: nsec=average, unit: ns, help: Time of one event}
      - {roles: [Lock=tag:lock, Caller=tag:caller], missing: "0x*"}
