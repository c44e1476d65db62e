"""`samehand audit`: doubtful labels and duplicates."""

from typing import Any

import samehand
from samehand.cli.options import NoAdapt, PagesArgument, reads_pages
from samehand.cli.output import Outputs
from samehand.cli.session import conclude, say


@reads_pages()
def audit(
    pages: PagesArgument, no_adapt: NoAdapt = False, *, outputs: Outputs, **options: Any
) -> None:
    """Which labels look wrong, and which pages are duplicates?

    Example: samehand audit archive/ --labels attributions.xlsx
    """
    from samehand.pages.listing import counted

    results = samehand.audit(pages, adapt=not no_adapt, **options)
    header = "page", "finding", "writer", "suggested", "other", "strength", "explanation"
    text = [f"{row.page}: {row.finding} ({row.strength:.2f}). {row.explanation}" for row in results]
    outputs.deliver(results, header, text=text)
    say(f"{counted(len(results), 'finding')} among {counted(len(results.pages), 'page')}.")
    conclude(results.run)
