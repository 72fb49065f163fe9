"""``python -m levelset_geo`` runs the command line."""

from .cli import main

if __name__ == "__main__":
    main()
