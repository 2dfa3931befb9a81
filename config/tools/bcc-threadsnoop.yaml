about: threadsnoop of bcc and bpftrace, without bare addresses
checked: read
tables:
  - header: TIME(ms) PID COMM FUNC
    events: true
    columns:
      - {roles: [TIME(ms)=time, PID=_, COMM=tag:comm]}
      - {roles: FUNC=tag:func, missing: "0x*"}
