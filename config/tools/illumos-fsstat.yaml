about: fsstat of illumos, also with -F, -a, -i, -n and -v
checked: read
pass_over: ['<<mount point no longer available: *>>', '<<file system module no longer loaded: *>>']
tables:
  - header: file remov chng get set ops ops ops bytes ops bytes
    since_boot: true
    columns:
      - =tag:filesystem
      - roles: [file=value:new_file, remov=value:name_remov, chng=value:name_chng, get=value:attr_get, set=value:attr_set]
        multiples: 1024
      - {roles: [ops=value:lookup_ops, ops=value:rddir_ops, ops=value:read_ops, ops=value:write_ops], multiples: 1024}
      - {roles: [bytes=value:read_bytes, bytes=value:write_bytes], unit: bytes, multiples: 1024}
  - header: ops bytes ops bytes ops bytes ops ops
    since_boot: true
    columns:
      - =tag:filesystem
      - roles: [ops=value:read_ops, ops=value:write_ops, ops=value:rddir_ops, ops=value:rwlock_ops, ops=value:rwulock_ops]
        multiples: 1024
      - {roles: [bytes=value:read_bytes, bytes=value:write_bytes, bytes=value:rddir_bytes], unit: bytes, multiples: 1024}
  - header: lookup creat remov link renam mkdir rmdir rddir symlnk rdlnk
    since_boot: true
    columns: &calls [=tag:filesystem, {roles: "*=value", multiples: 1024}]
  - header: getattr setattr getsec setsec
    since_boot: true
    columns: *calls
  - header: map addmap delmap getpag putpag pagio
    since_boot: true
    columns: *calls
