"""Makes the name lookup or the disk hang, through a preloaded library."""

from support.preload import preload

# The only name that the library knows. It stands for loopback, and no name server is asked.
HOST = "receiver.invalid"

SOURCE = r"""
#include <netdb.h>
#include <string.h>
#include <unistd.h>

/* The byte tells the test that a call is caught. */
static void hang_while_there_is(const char* flag) {
  while (truncate(flag, 1) == 0) usleep(10000);
}

int getaddrinfo(const char* host, const char* port, const struct addrinfo* hints, struct addrinfo** found) {
  if (host == NULL || strcmp(host, HOST) != 0) return EAI_NONAME;
  if (hints != NULL && (hints->ai_flags & AI_NUMERICHOST)) return EAI_NONAME;
  hang_while_there_is(FLAGS "/getaddrinfo");
  return REAL(getaddrinfo)("127.0.0.1", port, hints, found);
}

int fsync(int fd) {
  hang_while_there_is(FLAGS "/fsync");
  return REAL(fsync)(fd);
}
"""


class Shim:
    """Applies to every program that the test starts from now on."""

    def __init__(self, test):
        self.flags = test.dir / "shim"
        self.flags.mkdir()
        preload(test, f'#define HOST "{HOST}"\n#define FLAGS "{self.flags}"\n{SOURCE}')

    def hang(self, function):
        (self.flags / function).touch()

    def has_caught(self, function):
        return (self.flags / function).stat().st_size > 0

    def release(self, function):
        (self.flags / function).unlink(missing_ok=True)
