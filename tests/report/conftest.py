from tests.review.labelled_rows import rows, sample  # noqa: F401
