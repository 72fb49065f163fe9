"""The command ``example``."""

from pathlib import Path

import click


@click.command()
@click.option(
    "-o",
    "--output",
    "folder",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="The folder for the files.",
)
@click.option("--overwrite", is_flag=True, help="Replace earlier files in the folder.")
def example(folder: Path, overwrite: bool) -> None:
    """Write simulated collar files to practise on.

    FOLDER gets a download from each of four collars, and their deployment table.
    """
    from ..datasets.collars import write_example_files

    paths = write_example_files(folder, overwrite=overwrite)
    click.echo(f"Wrote {', '.join(path.name for path in paths)}")
