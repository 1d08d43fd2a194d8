"""Whether the accelerator is on in this process, and how."""


class State:
    is_on: bool = False
    is_forced: bool = False


STATE = State()
