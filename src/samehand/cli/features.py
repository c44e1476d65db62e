"""`samehand features`: the pages' vectors."""

from pathlib import Path
from typing import Annotated, Any

import samehand
from samehand.cli.options import PagesArgument, Scheduler, file_option, reads_pages
from samehand.cli.session import conclude, say


@reads_pages()
def features(
    pages: PagesArgument,
    output: Annotated[Path, file_option("-o", "--output", text="An .npz or a .csv.")],
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Write the vectors that the model compares.

    Example: samehand features pages/ -o vectors.npz
    """
    from samehand.tasks.features import check_suffix

    check_suffix(output)
    result = samehand.features(pages, scheduler=scheduler, **options)
    result.save(output)
    say(f"Wrote {len(result.pages):,} × {len(result.names)} numbers to {output}.")
    conclude(result.run)
