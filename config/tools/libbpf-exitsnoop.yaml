about: exitsnoop of libbpf-tools and bcc
checked: run
tables:
  - header: PCOMM PID PPID TID AGE(s) EXIT_CODE
    columns:
      - {roles: [PCOMM=tag:pcomm, PID=_, PPID=_, TID=_, EXIT_CODE=_]}
      - {roles: AGE(s)=sample, unit: s}
