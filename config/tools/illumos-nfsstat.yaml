about: nfsstat of illumos, with an interval
checked: read
pass_over: ['[*][*]????????????????????????????????????????????????????????????????????????????[*][*]']  # 80 stars end each report
titles:
  - ['Client rpc:', 'Client nfs:', 'Client nfs_acl:', 'Server rpc:', 'Server nfs:', 'Server nfs_acl:',
     {server_nfs: 'Server NFSv[2-4]:'}]
  - ['Connection oriented:', 'Connectionless:', 'RDMA based:', 'Version [2-4]: (* calls)',
     {version_4_operations: 'Version 4: (* operations)'}, {v2: 'Server NFSv2:'}, {v3: 'Server NFSv3:'}, {v4: 'Server NFSv4:'}]
# Where the headings wrap depends on the widest number, so no header is fixed.
tables:
  - since_boot: true
    columns:
      - {roles: "*=value", before: " "}
  - since_boot: true
    columns:
      - "*=value"
