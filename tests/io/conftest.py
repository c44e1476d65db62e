from page_fixtures import grey, read, speckle, touch  # noqa: F401
