"""Who else is using the cores. The accelerator tells, so that parallel tasks share them out."""

import threading

from brisklearn._runtime.system import after_fork


class Sharing:
    def __init__(self) -> None:
        # The size of the pool that this process works in, times that of any pools around it.
        self.processes = 1
        # The threads that are within an accelerated call.
        self.threads: set[int] = set()

    def share_of(self, cores: int) -> int:
        return cores // (self.processes * (len(self.threads) or 1))


SHARING = Sharing()
after_fork(lambda: SHARING.threads.intersection_update({threading.get_ident()}))
