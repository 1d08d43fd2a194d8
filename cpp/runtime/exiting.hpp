// What a thread's destructors must know about the process's other threads.
#pragma once

namespace brisk::system {

// When a process exits, Windows kills its other threads wherever they are, and only then runs the
// exiting thread's destructors. These must not wait for another thread, or for a lock.
bool has_killed_other_threads();

}  // namespace brisk::system
