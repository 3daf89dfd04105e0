"""The Nadeau-Bengio correction: repeated splits of one table are not independent."""


def corrected_variance_factor(splits: float, train_rows: float, test_rows: float) -> float:
    """What multiplies the variance between splits to give the variance of their mean.

    The plain ``1 / splits`` goes to zero however small the table is, and so names winners on noise.
    """
    return 1 / splits + test_rows / train_rows
