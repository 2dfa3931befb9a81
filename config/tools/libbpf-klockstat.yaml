about: klockstat of libbpf-tools
checked: run
# Its counts are running totals unless it has -R, and nothing shows which. So they are sent as printed.
pass_over: ['Max PID [0-9]*, COMM *', 'Exiting trace of * locks']
tables:
  - header: Caller Avg Wait Count Max Wait Total Wait
    columns:
      - {roles: [Caller=tag:caller, Count=level:wait_count]}
      - {roles: [Avg Wait=average:avg_wait_us, Max Wait=maximum:max_wait_us, Total Wait=level:total_wait_us], unit: us}
  - header: Caller Avg Hold Count Max Hold Total Hold
    columns:
      - {roles: [Caller=tag:caller, Count=level:hold_count]}
      - {roles: [Avg Hold=average:avg_hold_us, Max Hold=maximum:max_hold_us, Total Hold=level:total_hold_us], unit: us}
  # Threads of one name are merged, and their means cannot be.
  - header: Tid Comm Avg Wait Count Max Wait Total Wait
    columns:
      - [Tid=_, Comm=tag:comm, Avg Wait=_, Count=level:wait_count]
      - {roles: [Max Wait=maximum:max_wait_us, Total Wait=level:total_wait_us], unit: us}
  - header: Tid Comm Avg Hold Count Max Hold Total Hold
    columns:
      - [Tid=_, Comm=tag:comm, Avg Hold=_, Count=level:hold_count]
      - {roles: [Max Hold=maximum:max_hold_us, Total Hold=level:total_hold_us], unit: us}
