rules:
  - match: syscalls
    prefix: kernel
