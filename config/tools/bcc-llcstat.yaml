about: llcstat of bcc and libbpf-tools
checked: read
tables:
  - header: PID NAME CPU REFERENCE MISS HIT%
    columns:
      - {roles: [PID=_, TID=_, NAME=tag:name_, CPU=tag:cpu, REFERENCE=count, MISS=value]}
      - {roles: HIT%=average, unit: "%"}
