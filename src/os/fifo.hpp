#pragma once

#include <sys/types.h>

// How FIFOs behave differently from system to system.

namespace fifomux {

/// Whether poll() reports that a FIFO's last writer has left. On macOS it reports only bytes.
bool poll_reports_hangup();
/// Whether read() would return at once, if only to report the end. For a low descriptor that must
/// not be made non-blocking, where poll() does not report a hang-up.
bool can_read_now(int fd);
/// Whether a newly opened descriptor forgets that the last writer hung up.
bool reopening_clears_hangup();

/// Asks for a larger pipe. Returns whether it was granted.
bool enlarge_pipe(int fd, int bytes);

/// Leaves a mark on a FIFO that other processes can see for as long as the descriptor is open.
/// Returns false where the system has no way to.
bool mark_as_read(int fd);
/// Whether another descriptor has left one.
bool is_marked_as_read(int fd);

/// Whether the kernel refuses a shell's `>` on other users' FIFOs in a directory of this mode.
bool protects_fifos(mode_t directory_mode);

}  // namespace fifomux
