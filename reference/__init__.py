"""Independent witnesses for the solvers: the paper's problems in its own variables, with the full K.

Nothing here imports ``sdrbinary``. It is slow on purpose, and meant to be read beside the paper.

Scaling: the sum in (13) is divided by n, and in (18) the weights ω / n² are normalised to sum to one. The
paper's (31) and (33) drop such constants too; they only rescale λ.
"""
