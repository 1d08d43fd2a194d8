from brisklearn._accelerate.coverage import Target

TARGETS: tuple[Target, ...] = ()
