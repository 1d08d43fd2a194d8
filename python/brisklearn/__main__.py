"""``python -m brisklearn script.py`` runs a scikit-learn program on our engines."""

import sys

from brisklearn._accelerate.command import main

if __name__ == "__main__":
    main(sys.argv[1:])
