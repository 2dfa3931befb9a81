"""Replaces functions of the C library in the programs that a test starts."""

import subprocess

HEAD = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#define REAL(function) ((__typeof__(function)*)dlsym(RTLD_NEXT, #function))
"""


def preload(test, source):
    """Compiles the C source, in which REAL(f) is the library's own f. Applies from now on."""
    test.need_linux()
    test.need_program("cc")
    library = test.dir / "preloaded.so"
    command = ["cc", "-shared", "-fPIC", "-o", library, "-xc", "-", "-ldl"]
    subprocess.run(command, input=HEAD + source, text=True, check=True)
    test.env["LD_PRELOAD"] = str(library)
    test.env["ASAN_OPTIONS"] = test.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
