"""Whether the accelerator is on in this process, and how."""


class State:
    is_on: bool = False
    is_forced: bool = False

    def __reduce__(self) -> str:
        """A dispatcher that is pickled whole must follow the process that it arrives in."""
        return "STATE"


STATE = State()
