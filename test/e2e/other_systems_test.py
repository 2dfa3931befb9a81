"""What macOS and FreeBSD do differently, played on Linux by a preloaded library."""

import os
import subprocess

from support import harness
from support.harness import block, wait_for
from support.preload import preload

# poll() reports only the bytes of a FIFO. flock() refuses a FIFO.
MACOS = r"""
#include <errno.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

static int is_fifo(int fd) {
  struct stat status;
  return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

int poll(struct pollfd* entries, nfds_t count, int timeout) {
  for (;; timeout -= timeout > 0) {
    int ready = REAL(poll)(entries, count, 0);
    for (nfds_t at = 0; ready > 0 && at < count; ++at) {
      if (!(entries[at].revents & POLLHUP) || !is_fifo(entries[at].fd)) continue;
      ready -= (entries[at].revents &= POLLIN) == 0;
    }
    if (ready != 0 || timeout == 0) return ready;
    if (REAL(poll)(0, 0, 1) < 0) return -1;
  }
}

int flock(int fd, int operation) { return is_fifo(fd) ? (errno = ENOTSUP, -1) : REAL(flock)(fd, operation); }
"""

# The FIFO "swapped" is a symbolic link whenever it is opened, though not when it is listed.
FREEBSD = r"""
#include <errno.h>
#include <fcntl.h>
#include <string.h>

int openat(int directory, const char* name, int flags, ...) {
  if ((flags & O_NOFOLLOW) && strcmp(name, "swapped") == 0) return errno = EMLINK, -1;
  return REAL(openat)(directory, name, flags, 0600);
}
"""


class MacOS(harness.Test):
    def setUp(self):
        super().setUp()
        if "linux" in harness.FEATURES:
            self.skipTest("needs a build with -DFIFOMUX_LINUX_SHORTCUTS=OFF")
        preload(self, MACOS)
        self.path = self.fifo("top/a")

    def start_and_write(self, text):
        """Returns once the daemon has read it all, so that the writer's leaving raises no event."""
        daemon = self.start("-v", "--control", self.dir / "control", self.path.parent)
        writer = self.writer(self.path)
        writer.write(text)
        wait_for(lambda: self.status(self.dir / "control")["inputs"][0]["bytes"] == len(text), "the bytes to be read")
        return daemon, writer

    def test_a_torn_line_does_not_join_the_next_writers(self):
        daemon, writer = self.start_and_write("x 1\ny 12")
        writer.close()
        daemon.log.wait_for_line("its writer has left")
        self.write(self.path, "34 5\n")
        daemon.out.wait_for_totals({"a.x": 1, "a.34": 5})

    def test_a_removed_fifo_is_closed_when_its_writer_leaves(self):
        daemon, writer = self.start_and_write(block({"x": 1}))
        self.path.unlink()
        self.write(self.fifo("top/b"), block({"y": 2}))
        daemon.out.wait_for_totals({"a.x": 1, "b.y": 2})  # and so the removal has been seen
        writer.close()
        daemon.log.wait_for_line("top/a: closed")

    def test_standard_input_from_a_fifo_ends(self):
        with open(os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)) as stream:
            os.set_blocking(stream.fileno(), True)
            writer = self.writer(self.path)
            daemon = self.start("-", stdin=stream)
        writer.write(block({"x": 1}))
        daemon.out.wait_for_totals({"stdin.x": 1})
        writer.close()
        self.assertEqual(daemon.wait(), 0)

    def test_a_second_reader_is_noticed_and_takes_over_later(self):
        first = self.start(self.path)
        self.assertIn("which a fifomux is reading", self.run_program("--check", self.path).stdout)
        self.fifo("top/b")
        second = self.start("-v", self.path.parent)
        second.log.wait_for_line("top/a: another fifomux")
        second.log.wait_for_line("top/b: reading")
        first.stop()
        self.write(self.path, block({"x": 1}))
        second.out.wait_for_totals({"a.x": 1})


class FreeBSD(harness.Test):
    def test_a_link_is_not_reported_as_a_second_hard_link(self):
        preload(self, FREEBSD)
        self.fifo("top/zone/swapped")
        daemon = self.start(self.fifo("top/a").parent)
        daemon.log.wait_for_line("(1 FIFO)")
        daemon.stop()
        self.assertEqual(daemon.log.matching("warning"), [])


class Illumos(harness.Test):
    def test_processors_are_counted_without_the_underscore(self):
        self.file("bin/getconf", '#!/bin/sh\n[ "$1" = NPROCESSORS_ONLN ] && echo 7\n').chmod(0o755)
        found = subprocess.check_output([harness.ROOT / "test/cores"], env={"PATH": str(self.dir / "bin")})
        self.assertEqual(found, b"7\n")


if __name__ == "__main__":
    harness.main()
