about: funclatency of libbpf-tools, whose older versions print running totals
checked: run
totals_after: ['Tracing *[!.].  Hit Ctrl-C to exit']
pass_over: ['Exiting trace of *']
