about: klockstat of libbpf-tools; with -i, give it -R
checked: read
# Without -i it prints once, so its counts cannot be read as running totals.
pass_over: ['Max PID [0-9]*, COMM *']
tables:
  - header: Avg Wait Count Max Wait Total Wait
    columns:
      - {roles: [Caller=tag:caller, Tid=_, Comm=tag:comm, Count=count:wait_count]}
      - {roles: [Avg Wait=average:avg_wait_us, Max Wait=maximum:max_wait_us, Total Wait=value:total_wait_us], unit: us}
  - header: Avg Hold Count Max Hold Total Hold
    columns:
      - {roles: [Caller=tag:caller, Tid=_, Comm=tag:comm, Count=count:hold_count]}
      - {roles: [Avg Hold=average:avg_hold_us, Max Hold=maximum:max_hold_us, Total Hold=value:total_hold_us], unit: us}
