"""Whether the accelerator is on in this process, and how."""

from dataclasses import dataclass


@dataclass
class State:
    is_on: bool = False
    is_forced: bool = False


STATE = State()
