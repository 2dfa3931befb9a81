about: netstat -w of macOS, also with -d and -I
checked: read
tables:
  - header: packets errs bytes packets errs bytes colls
    columns:
      - [packets=value:input_packets, errs=value:input_errs]
      - [packets=value:output_packets, errs=value:output_errs]
      - {roles: [bytes=value:input_bytes, bytes=value:output_bytes], unit: bytes}
      - {roles: drops=value, help: Packets dropped on output}
      - {roles: colls=value, help: Collisions}
