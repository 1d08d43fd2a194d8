"""``%load_ext brisklearn`` and ``%unload_ext brisklearn``."""

from brisklearn._accelerate.switch import SWITCH


def load_ipython_extension(shell: object) -> None:
    SWITCH.add(shell, is_forced=False)


def unload_ipython_extension(shell: object) -> None:
    SWITCH.remove(shell)
