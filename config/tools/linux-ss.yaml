about: ss of iproute2, as the queues of each state
checked: run
tables:
  - header: Recv-Q Send-Q Local Address:Port Peer
    columns:
      - {roles: [Netid=tag:netid, State=tag:state]}
      - {roles: Recv-Q=level, help: "Bytes not yet read, or connections that a listener has yet to accept"}
      - {roles: Send-Q=level, help: "Bytes not yet acknowledged, or the most that a listener queues"}
      # Some versions print no blank before Process.
      - {roles: [Local Address:Port=_, Peer Address:Port=_, Peer Address:PortProcess=_, Process=_]}
