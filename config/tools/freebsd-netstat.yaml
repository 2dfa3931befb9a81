about: netstat -w of FreeBSD, also with -d, -h and -I
checked: read
tables:
  - header: packets errs idrops bytes packets errs bytes colls
    columns:
      - {roles: [packets=value:input_packets, errs=value:input_errs], multiples: 1000}
      - {roles: [packets=value:output_packets, errs=value:output_errs], multiples: 1000}
      - {roles: [bytes=value:input_bytes, bytes=value:output_bytes], unit: bytes, multiples: 1024}
      - {roles: idrops=value, multiples: 1000, help: Packets dropped on input}
      - {roles: drops=value, multiples: 1000, help: Packets dropped on output}
      - {roles: colls=value, multiples: 1000, help: Collisions}
