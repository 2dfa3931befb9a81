about: virtiostat of bcc
checked: read
tables:
  - header: Driver Device VQ Name In SGs Out SGs In BW Out BW
    columns:
      - {roles: [Driver=tag:driver, Device=tag:device, VQ Name=tag:vq_name]}
      - {roles: [In SGs=value, Out SGs=value], help: Scatter-gather lists}
      # Bytes in the interval, and no rate.
      - {roles: [In BW=value, Out BW=value], unit: bytes}
